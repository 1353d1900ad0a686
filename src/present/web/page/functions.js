// The table of functions, with the chosen one's callers, callees and lines beside it.
import { costColumns, costList, costRows } from "./cost_columns.js";
import { costGrid, functionLabel, imageLabel } from "./describe.js";
import { byId, fill, make } from "./dom.js";
import { isCode } from "./model.js";
import { lineLabel } from "./source.js";
import { Table } from "./table.js";
/** @import { Child } from "./dom.js" */
/** @import { Figures } from "./figures.js" */
/** @import { View } from "./view.js" */

/** @param {View} view @param {number} func @returns {[Child, (() => void) | null]} */
export function functionLink(view, func) {
	return [functionLabel(view, func),
		isCode(view.model.functions[func]) ? () => view.choose({ tab: "functions", func }) : null];
}

export class FunctionPanel {
	/**
	 * What the panel shows.
	 * @type {{figures?: Figures, matches?: View["matches"], isDark?: boolean, func?: number}}
	 */
	shown = {};

	/** @param {View} view */
	constructor(view) {
		const { functions, images } = view.model;

		this.view = view;
		this.table = new Table(byId("function-table"), [
			...costColumns(view, "functions"),
			{ title: "Function", className: "", key: ({ index }) => functions[index].name,
				cell: ({ index }) => functionLabel(view, index) },
			{ title: "Image", className: "origin optional",
				key: ({ index }) => images[functions[index].image].name,
				cell: ({ index }) => imageLabel(view, functions[index].image) },
		], (func) => view.choose({ func }, "function"));
	}

	draw() {
		const { view, table, shown } = this;
		const { figures, matches, palette: { isDark } } = view;
		const costs = figures.functions();

		if (shown.figures !== figures || shown.matches !== matches || shown.isDark !== isDark) {
			table.show(costRows(costs).filter(({ index }) => !matches || matches[index]));
			if (table.place < 0 && view.func === table.chosen && shown.figures)
				view.func = -1;
		}

		const func = view.func >= 0 ? view.func : table.rows[0]?.index ?? -1;

		table.choose(func);
		fill(byId("function-details"), func < 0 ? [] : this.details(func, costs));
		if (shown.func !== func || shown.figures !== figures)
			byId("function-details").scrollTop = 0;
		this.shown = { figures, matches, isDark, func };
	}

	/** @param {number} func @param {ReturnType<Figures["functions"]>} costs @returns {Child[]} */
	details(func, costs) {
		const { view } = this;
		const { figures, model } = view;
		const [self, inclusive] = [costs.self.at(func), costs.inclusive.at(func)];
		const whole = model.isComparison ? null : inclusive.weight;
		/** @param {number} index */
		const link = (index) => functionLink(view, index);
		// The Source tab lists only the lines of what a search has found.
		const search = view.matches?.[func] ? view.search : "";
		const callees = figures.callees(func).ranked();

		if (callees.length && costs.self.has(func))
			callees.unshift({ index: -1, cost: self });

		return [make("h2", "code name", model.functions[func].name),
			imageLabel(view, model.functions[func].image),
			costGrid(view, model.hasStacks ? [["Self", self], ["Inclusive", inclusive]] : [["Self", self]]),
			model.hasStacks && costList(view, "Callers", figures.callers(func).ranked(), whole, link),
			model.hasStacks && costList(view, "Callees", callees, whole,
				(index) => index < 0 ? [make("span", "muted", "its own code"), null] : link(index)),
			costList(view, "Hot lines", figures.lines((own) => own === func).ranked(), self.weight,
				(line) => [lineLabel(view, line), () => view.choose({ tab: "source", line, search })]),
			!model.hasStacks && make("p", "muted", "Record with ", make("code", "", "-g"),
				" to see callers and callees.")];
	}
}
