// The hottest source lines, with the file around the chosen one beside them.
import { shareBar } from "./cost_columns.js";
import { byId, clipped, fill, make } from "./dom.js";
import { ratioColumns } from "./ratios.js";
import { Table } from "./table.js";
/** @import { Cost, Costs } from "./costs.js" */
/** @import { Column } from "./table.js" */
/** @import { View } from "./view.js" */

/** @param {View} view @param {number} line */
function placeOf(view, line) {
	const { lines, files } = view.model.sides[0];

	return `${files[lines[line].file].path.replace(/^.*\//, "")}:${lines[line].number}`;
}

/** @param {View} view @param {number} line */
function textOf(view, line) {
	const { lines, files } = view.model.sides[0];

	return files[lines[line].file].excerpt.find(({ number }) => number === lines[line].number)
		?.text.trim() ?? "";
}

/** @param {View} view @param {number} line */
export function lineLabel(view, line) {
	return make("span", "function", make("span", "muted", placeOf(view, line)),
		clipped("code", textOf(view, line)));
}

export class SourcePanel {
	/** @param {View} view */
	constructor(view) {
		/** @type {Column<{index: number, cost: Cost}>[]} */
		const ratios = ratioColumns(view, (figures, index) => figures.matchedLines(view.matches).at(index));

		this.view = view;
		/** @type {Table<{index: number, cost: Cost}>} */
		this.table = new Table(byId("line-table"), [
			{ title: "Self", className: "number share", key: ({ cost }) => cost.weight,
				cell: ({ cost }) => shareBar(view, cost.weight) },
			...ratios,
			{ title: "Line", className: "origin",
				key: ({ index }) => placeOf(view, index).replace(/\d+$/, (digits) => digits.padStart(10)),
				cell: ({ index }) => clipped("", placeOf(view, index)) },
			{ title: "Text", className: "", key: ({ index }) => textOf(view, index),
				cell: ({ index }) => clipped("code", textOf(view, index)) },
		], (line) => view.choose({ line }, "line"));
		byId("no-source").hidden = view.model.sides[0].lines.length > 0;
		byId("source-split").hidden = !byId("no-source").hidden;
	}

	draw() {
		const { view, table } = this;
		const costs = view.figures.matchedLines(view.matches);
		const { scrollTop } = table.scroller;

		table.show(costs.ranked());
		table.scroller.scrollTop = scrollTop;

		const line = view.line >= 0 && costs.has(view.line) ? view.line : table.rows[0]?.index ?? -1;
		const listing = byId("listing");

		table.choose(line);
		fill(listing, line < 0 ? [] : this.listing(line, costs));

		const chosen = /** @type {HTMLElement | null} */ (listing.querySelector(".chosen"));

		listing.scrollTop = (chosen?.offsetTop ?? 0) - listing.clientHeight / 2;
	}

	/** @param {number} chosen @param {Costs} costs */
	listing(chosen, costs) {
		const { lines, files } = this.view.model.sides[0];
		const { path, excerpt } = files[lines[chosen].file];
		const weights = new Map(lines.flatMap(({ file, number }, index) =>
			file === lines[chosen].file ? [[number, costs.at(index).weight]] : []));

		return [make("h2", "name", path),
			!excerpt.length && make("p", "empty", "This file was not found when the page was made."),
			make("div", "lines", ...excerpt.map(({ number, text }, i) => {
				const weight = weights.get(number);
				const row = make("div", "line", weight ? shareBar(this.view, weight) : make("span", ""),
					make("span", "muted", String(number)), make("span", "code", text));

				row.classList.toggle("chosen", number === lines[chosen].number);
				row.classList.toggle("after-gap", i > 0 && excerpt[i - 1].number !== number - 1);
				return row;
			}))];
	}
}
