// Building elements. Names only ever become text nodes, never markup.

/** @param {string} id */
export function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @typedef {Node | string | false} Child False is left out. */

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, children) {
	const fragment = document.createDocumentFragment();

	for (const child of children)
		if (child !== false)
			fragment.append(child);
	parent.replaceChildren(fragment);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {Child[]} children
 */
export function make(tag, className, ...children) {
	const element = document.createElement(tag);

	if (className)
		element.className = className;
	fill(element, children);
	return element;
}

/** @param {string} className @param {() => void} act @param {Child[]} children */
export function button(className, act, ...children) {
	const element = make("button", className, ...children);

	element.addEventListener("click", act);
	return element;
}

/** One line that is cut short if need be. @param {string} className @param {string} text */
export function clipped(className, text) {
	return Object.assign(make("span", `clipped ${className}`, text), { title: text });
}

/** @param {string} colour */
export function swatch(colour) {
	const element = make("i", "swatch");

	element.style.backgroundColor = colour;
	return element;
}

/** Its background is a bar. @param {number} fraction @param {HTMLElement} element */
export function withBar(fraction, element) {
	element.classList.add("bar");
	element.style.setProperty("--fraction", `${Math.min(100 * fraction || 0, 100).toFixed(1)}%`);
	return element;
}

/**
 * Runs the action for the key, if there is one.
 * @param {KeyboardEvent} event @param {Record<string, () => void>} actions
 */
export function dispatchKey(event, actions) {
	if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key))
		return;
	event.preventDefault();
	event.stopPropagation();
	actions[event.key]();
}

/** @param {number} value @param {number} least @param {number} most */
export function clamp(value, least, most) {
	return Math.max(least, Math.min(value, most));
}

/**
 * Shows the tooltip beside the pointer.
 * @param {{clientX: number, clientY: number}} event @param {Child[]} children
 */
export function showTooltip(event, children) {
	const tooltip = byId("tooltip");

	fill(tooltip, children);
	tooltip.hidden = false;

	const { offsetWidth: width, offsetHeight: height } = tooltip;
	const fitsBelow = event.clientY + 26 + height < innerHeight;

	tooltip.style.translate = `${clamp(event.clientX + 12, 8, innerWidth - width - 8)}px `
		+ `${fitsBelow ? event.clientY + 18 : Math.max(event.clientY - height - 12, 0)}px`;
}

export function hideTooltip() {
	byId("tooltip").hidden = true;
}
