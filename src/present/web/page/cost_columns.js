// What the tables of functions and of images share.
import { changeLabel } from "./describe.js";
import { button, make, withBar } from "./dom.js";
import { formatChange, formatCount, formatShare } from "./format.js";
import { ratioColumns } from "./ratios.js";
/** @import { Cost, Costs } from "./costs.js" */
/** @import { Child } from "./dom.js" */
/** @import { Column } from "./table.js" */
/** @import { View } from "./view.js" */

/** @typedef {{index: number, self: Cost, inclusive: Cost}} CostRow */

/** @param {{self: Costs, inclusive: Costs}} costs @returns {CostRow[]} */
export function costRows({ self, inclusive }) {
	return inclusive.ranked().map(({ index, cost }) => ({ index, self: self.at(index), inclusive: cost }));
}

/** @param {View} view @param {number} weight @param {number} whole */
export function shareBar(view, weight, whole = view.figures.total.weight) {
	return withBar(weight / whole, make("span", weight ? "" : "muted", formatShare(weight, whole)));
}

/** @param {View} view @returns {Column<CostRow>[]} */
function profileColumns(view) {
	return [
		{ title: "Self", className: "number share", key: (row) => row.self.weight,
			cell: (row) => shareBar(view, row.self.weight) },
		{ title: "Cost", className: "number optional", key: (row) => row.self.weight,
			cell: (row) => view.amount(row.self.weight) },
		{ title: "Samples", className: "number optional", key: (row) => row.self.samples,
			cell: (row) => formatCount(row.self.samples) },
		{ title: "Inclusive", className: "number share", key: (row) => row.inclusive.weight,
			cell: (row) => shareBar(view, row.inclusive.weight) },
	];
}

/** @param {View} view @returns {Column<CostRow>[]} */
function comparisonColumns(view) {
	/** Whatever is a clear change comes before all that is not. @param {Cost} cost */
	const size = (cost) => !view.compares ? cost.weight : Math.abs(cost.weight - cost.oldWeight)
		+ (view.verdict(cost) ? view.figures.total.weight + view.figures.total.oldWeight : 0);
	/** @param {string} title @param {"self" | "inclusive"} field @returns {Column<CostRow>} */
	const difference = (title, field) => ({ title, className: "number share",
		key: (row) => size(row[field]), cell: (row) => changeLabel(view, row[field]) });

	return [
		difference("Δ self", "self"),
		{ title: "Change", className: "number optional",
			key: ({ self }) => Math.sign(self.weight - self.oldWeight) * size(self),
			cell: ({ self }) => make("span", view.verdict(self) ? "" : "muted",
				view.compares ? formatChange(self) : "–") },
		{ title: "Baseline", className: "number optional", key: (row) => row.self.oldWeight,
			cell: (row) => view.amount(row.self.oldWeight) },
		{ title: "Now", className: "number optional", key: (row) => row.self.weight,
			cell: (row) => view.amount(row.self.weight) },
		difference("Δ inclusive", "inclusive"),
	];
}

/** @param {View} view @param {"functions" | "images"} rows @returns {Column<CostRow>[]} */
export function costColumns(view, rows) {
	const { isComparison, hasStacks, functions } = view.model;
	const columns = isComparison ? comparisonColumns(view) : profileColumns(view);
	const ratios = ratioColumns(view, (figures, index) => figures[rows]().self.at(index));

	if (!hasStacks && !functions.some(({ kind }) => kind === "inlined"))
		return [...columns.slice(0, -1), ...ratios];
	return [...columns.slice(0, -1), ...ratios, ...columns.slice(-1),
		...ratioColumns(view, (figures, index) => figures[rows]().inclusive.at(index), " incl.")];
}

const LISTED_AT_FIRST = 10;

/**
 * A titled list of links for the side pane, with shares of `whole`, or changes if that is null.
 * @param {View} view @param {string} title @param {{index: number, cost: Cost}[]} entries
 * @param {number | null} whole @param {(index: number) => [Child, (() => void) | null]} link
 */
export function costList(view, title, entries, whole, link) {
	/** @param {{index: number, cost: Cost}} entry */
	const item = ({ index, cost }) => {
		const [label, act] = link(index);
		const figure = whole === null ? changeLabel(view, cost) : shareBar(view, cost.weight, whole);

		return act ? button("item", act, figure, label) : make("div", "item", figure, label);
	};
	const rest = entries.slice(LISTED_AT_FIRST);
	const more = button("plain", () => more.replaceWith(...rest.map(item)), `${rest.length} more`);
	// Weights are whole numbers here, so the sum is exact.
	const overlap = whole !== null && entries.reduce((sum, { cost }) => sum + cost.weight, 0) > whole;

	return entries.length > 0 && make("section", "", make("h3", "", title),
		overlap && make("p", "muted", "It recurses, so a sample can pass through several of these calls."),
		...entries.slice(0, LISTED_AT_FIRST).map(item), rest.length > 0 && more);
}
