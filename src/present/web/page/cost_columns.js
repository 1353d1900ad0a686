// What the tables of functions and of images share.
import { changeStep } from "./costs.js";
import { changeLabel } from "./describe.js";
import { button, make, withBar } from "./dom.js";
import { formatChange, formatCount, formatDifference, formatShare } from "./format.js";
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
	/** @param {string} title @param {"self" | "inclusive"} field @returns {Column<CostRow>} */
	const difference = (title, field) => ({ title, className: "number share",
		key: (row) => Math.abs(row[field].weight - row[field].oldWeight),
		cell: (row) => changeLabel(view, row[field], formatDifference(row[field], view.event)) });

	return [
		difference("Δ self", "self"),
		{ title: "Change", className: "number optional",
			key: ({ self }) => self.samples + self.oldSamples ? self.weight / self.oldWeight : 1,
			cell: ({ self }) => make("span", changeStep(self) ? "" : "muted", formatChange(self)) },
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
		const figure = whole === null
			? changeLabel(view, cost, formatDifference(cost, view.event))
			: shareBar(view, cost.weight, whole);

		return act ? button("item", act, figure, label) : make("div", "item", figure, label);
	};
	const rest = entries.slice(LISTED_AT_FIRST);
	const more = button("plain", () => more.replaceWith(...rest.map(item)), `${rest.length} more`);

	return entries.length > 0 && make("section", "", make("h3", "", title),
		...entries.slice(0, LISTED_AT_FIRST).map(item), rest.length > 0 && more);
}
