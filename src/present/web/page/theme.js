// Light or dark: the user's choice on this page, else the system's.

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** What the style shows now; the event that tells of a change waits for the next frame. */
export function isDark() {
	const { theme } = document.documentElement.dataset;

	return theme ? theme === "dark" : prefersDark.matches;
}

export function switchTheme() {
	document.documentElement.dataset.theme = isDark() ? "light" : "dark";
}

/** @param {() => void} act */
export function onSystemThemeChange(act) {
	prefersDark.addEventListener("change", act);
}
