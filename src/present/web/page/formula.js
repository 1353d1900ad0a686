// Evaluates the formula of a metric, which src/events/metrics/formula.c has already accepted.

const TOKEN = /\{[^}]*\}|0x[\da-f]+|[\d.]+(?:e[+-]?\d+)?|[a-z]+|[<>=]\s*=|\S/g;

/** The binary operators, from the loosest. @type {Record<string, (a: number, b: number) => number>[]} */
const LEVELS = [
	{ "<": (a, b) => Number(a < b), "<=": (a, b) => Number(a <= b), ">": (a, b) => Number(a > b),
		">=": (a, b) => Number(a >= b), "==": (a, b) => Number(a === b) },
	{ "+": (a, b) => a + b, "-": (a, b) => a - b },
	{ "*": (a, b) => a * b, "/": (a, b) => a / b },
];

export class Formula {
	next = 0;
	/** @type {number[]} */
	values = [];

	/** @param {string} text @param {string[]} inputs */
	constructor(text, inputs) {
		const names = inputs.map((name) => name.toLowerCase());

		this.tokens = (text.toLowerCase().match(TOKEN) ?? []).map((token) => token[0] === "{"
			? names.indexOf(token.slice(1, -1).trim()) : token.replace(/\s/g, ""));
	}

	/** NaN if it has no value. @param {number[]} values One for each input. */
	evaluate(values) {
		this.next = 0;
		this.values = values;
		return this.expression();
	}

	/** @returns {number} */
	expression() {
		const chosen = this.level(0);

		if (this.tokens[this.next] !== "if")
			return chosen;
		this.next++;

		const condition = this.level(0);
		const other = this.afterToken();

		return Number.isNaN(condition) ? NaN : condition ? chosen : other;
	}

	/** The expression that follows a bracket, a comma or "else". */
	afterToken() {
		this.next++;
		return this.expression();
	}

	/** @param {number} level @returns {number} */
	level(level) {
		if (level === LEVELS.length)
			return this.operand();

		let left = this.level(level + 1);

		while (Object.hasOwn(LEVELS[level], this.tokens[this.next])) {
			const apply = LEVELS[level][this.tokens[this.next++]];
			const right = this.level(level + 1);
			const result = Number.isNaN(left) || Number.isNaN(right) ? NaN : apply(left, right);

			left = Number.isFinite(result) ? result : NaN;
		}
		return left;
	}

	/** @returns {number} */
	operand() {
		const token = this.tokens[this.next++];

		if (typeof token === "number")
			return this.values[token] ?? NaN;
		if (token === "-")
			return -this.operand();
		if (token !== "(" && token !== "min" && token !== "max")
			return Number(token);

		const value = token === "(" ? this.expression()
			: Math[token](this.afterToken(), this.afterToken());

		this.next++;
		return value;
	}
}
