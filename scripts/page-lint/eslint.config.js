import js from "@eslint/js";

export default [js.configs.recommended, {
	rules: {
		"no-undef": "off", // tsc knows the browser's names
		"eqeqeq": "error",
		"max-len": ["error", { code: 110, tabWidth: 4 }],
		"max-lines-per-function": ["error", 60],
		"no-eval": "error",
		"no-shadow": "error",
		"no-var": "error",
		"prefer-const": "error",
		"semi": "error",
		"no-restricted-properties": ["error",
			...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) =>
				({ property, message: "Names must stay text." }))],
	},
}];
