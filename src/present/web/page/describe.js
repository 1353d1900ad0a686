// Costs and functions in words, for tooltips, the status line and the side pane.
import { clipped, make, swatch } from "./dom.js";
import { formatChange, formatCounted, formatDifference, formatShare } from "./format.js";
/** @import { Cost } from "./costs.js" */
/** @import { View } from "./view.js" */

/** The most telling figure first. @param {View} view @param {Cost} cost */
export function describeCost(view, cost) {
	if (!view.model.isComparison)
		return [formatShare(cost.weight, view.figures.total.weight), view.amount(cost.weight),
			formatCounted(cost.samples, "sample")];
	if (!view.compares)
		return [view.amount(cost.weight), "a run", `baseline: ${view.amount(cost.oldWeight)}`];
	return [formatChange(cost) || "0", formatDifference(cost, view.event),
		`${view.amount(cost.oldWeight)} → ${view.amount(cost.weight)} a run`];
}

/** @param {View} view @param {[string, Cost][]} costs */
export function costGrid(view, costs) {
	return make("div", "costs", ...costs.flatMap(([title, cost]) => {
		const [first, second, third] = describeCost(view, cost);

		return [make("span", "muted", title), make("b", "", first), make("span", "", second),
			make("span", "muted", third)];
	}));
}

/** @param {View} view @param {number} image */
export function imageLabel(view, image) {
	return image >= 0 && make("span", "image",
		!view.model.isComparison && swatch(view.palette.ofImage(image)),
		clipped("", view.model.images[image].name));
}

/** @param {View} view @param {number} func */
export function functionLabel(view, func) {
	const { name, kind } = view.model.functions[func];

	return make("span", "function", clipped("code", name),
		(kind === "inlined" || kind === "application") && make("span", "tag", kind));
}

/** @param {View} view @param {Cost} cost */
export function changeLabel(view, cost) {
	const label = make("span", "change", view.compares ? formatDifference(cost, view.event) : "–");
	const step = view.verdict(cost);

	if (step)
		label.style.backgroundColor = view.palette.ofChange(step);
	else
		label.classList.add("muted");
	return label;
}
