// Adds up the samples that the user has chosen. Every figure on the page comes from here.
import { Costs } from "./costs.js";
import { isCode } from "./model.js";
/** @import { Model } from "./model.js" */

/**
 * @typedef {object} Filter
 * @property {number} event
 * @property {number} thread -1 for all.
 * @property {number[]} leftOut States.
 * @property {[number, number] | null} range The first and last slice.
 * @property {string} widths "both", "profile" or "baseline".
 */

export class Figures {
	/** @type {{self: Costs, inclusive: Costs} | undefined} */
	#functions;
	/** @type {{self: Costs, inclusive: Costs} | undefined} */
	#images;
	/** @type {{matches: boolean[] | null, costs: Costs} | undefined} */
	#matchedLines;
	/** @type {{matches: boolean[], widthBelow: Float64Array, isAtOrAbove: Uint8Array} | undefined} */
	#matchedNodes;
	/** By event. @type {Figures[]} */
	#others = [];

	/** @param {Model} model @param {Filter} filter */
	constructor(model, filter) {
		const { tree } = model;

		this.model = model;
		this.filter = filter;
		this.self = this.sumCells(tree.count, (cells, cell) => cells.node[cell]);
		this.self.setWidths((weight, oldWeight) => Math.max(
			filter.widths === "baseline" ? 0 : weight, filter.widths === "profile" ? 0 : oldWeight));
		this.inclusive = new Costs(tree.count);
		this.inclusive.values.set(this.self.values);
		for (let node = tree.count - 1; node > 0; node--)
			this.inclusive.add(tree.parents[node], this.inclusive, node);
		this.total = this.inclusive.at(0);
	}

	/** Those of the same choice of samples, for any event. @param {number} event */
	ofEvent(event) {
		if (event === this.filter.event)
			return this;
		this.#others[event] ??= new Figures(this.model, { ...this.filter, event });
		return this.#others[event];
	}

	/**
	 * @param {number} count Of keys.
	 * @param {(cells: Model["cells"][0], cell: number, side: number) => number} keyOf -1 for none.
	 * @param {Filter} filter
	 */
	sumCells(count, keyOf, { event, thread, leftOut, range } = this.filter) {
		const costs = new Costs(count);
		const [first, last] = range ?? [0, Infinity];

		this.model.cells.forEach((cells, side) => {
			for (let cell = 0; cell < cells.node.length; cell++) {
				const chosen = cells.event[cell] === event
					&& (thread < 0 || cells.thread[cell] === thread)
					&& !(leftOut.length && leftOut.includes(cells.state[cell]))
					&& cells.slice[cell] >= first && cells.slice[cell] <= last;
				const key = chosen ? keyOf(cells, cell, side) : -1;

				if (key >= 0)
					costs.addCell(key, side, cells.weight[cell], cells.samples[cell]);
			}
		});
		return costs;
	}

	/**
	 * The samples in and below the nodes with each key. Only the outermost such node of a stack is
	 * charged, so recursion counts once.
	 * @param {number} count @param {(func: number, node: number) => number} keyOf -1 for none.
	 */
	sumInclusive(count, keyOf) {
		const { tree } = this.model;
		const costs = new Costs(count);
		const chargedUntil = new Int32Array(count);

		for (let node = 1; node < tree.count; node++) {
			const key = keyOf(tree.functions[node], node);

			if (key >= 0 && node >= chargedUntil[key]) {
				costs.add(key, this.inclusive, node);
				chargedUntil[key] = tree.ends[node];
			}
		}
		return costs;
	}

	/** @param {number} count @param {(func: number) => number} keyOf -1 for none. */
	split(count, keyOf) {
		const { tree } = this.model;

		return { self: this.sumCells(count, (cells, cell) => keyOf(tree.functions[cells.node[cell]])),
			inclusive: this.sumInclusive(count, keyOf) };
	}

	functions() {
		const { functions } = this.model;

		this.#functions ??= this.split(functions.length, (func) => isCode(functions[func]) ? func : -1);
		return this.#functions;
	}

	images() {
		const { functions, images } = this.model;

		this.#images ??= this.split(images.length,
			(func) => isCode(functions[func]) ? functions[func].image : -1);
		return this.#images;
	}

	/** @param {number} callee */
	callers(callee) {
		const { tree, functions } = this.model;

		return this.sumInclusive(functions.length,
			(func, node) => func === callee ? tree.functions[tree.parents[node]] : -1);
	}

	/** @param {number} caller */
	callees(caller) {
		const { tree, functions } = this.model;

		return this.sumInclusive(functions.length,
			(func, node) => tree.functions[tree.parents[node]] === caller ? func : -1);
	}

	/** Of the stacks that hold any of the functions. @param {boolean[]} matches */
	matched(matches) {
		return this.sumInclusive(1, (func) => matches[func] ? 0 : -1).at(0);
	}

	/**
	 * For each node: the width of the stacks with a match below it, and whether it or a caller is one.
	 * @param {boolean[]} matches
	 */
	matchedNodes(matches) {
		if (this.#matchedNodes?.matches === matches)
			return this.#matchedNodes;

		const { count, parents, functions } = this.model.tree;
		const widthBelow = new Float64Array(count);
		const isAtOrAbove = new Uint8Array(count);

		for (let node = count - 1; node > 0; node--)
			widthBelow[parents[node]] += matches[functions[node]]
				? this.inclusive.width(node) : widthBelow[node];
		for (let node = 1; node < count; node++)
			isAtOrAbove[node] = matches[functions[node]] ? 1 : isAtOrAbove[parents[node]];
		this.#matchedNodes = { matches, widthBelow, isAtOrAbove };
		return this.#matchedNodes;
	}

	/** The profile's own, not the baseline's. @param {(func: number) => boolean} wanted */
	lines(wanted) {
		const { tree, sides } = this.model;

		return this.sumCells(sides[0].lines.length, (cells, cell, side) =>
			side === 0 && wanted(tree.functions[cells.node[cell]]) ? cells.line[cell] : -1);
	}

	/** Of the functions that a search has found, or of all. @param {boolean[] | null} matches */
	matchedLines(matches) {
		if (this.#matchedLines?.matches !== matches)
			this.#matchedLines = { matches, costs: this.lines((func) => !matches || matches[func]) };
		return this.#matchedLines.costs;
	}

	threads() {
		return this.sumCells(this.model.threads.length, (cells, cell) => cells.thread[cell],
			{ ...this.filter, thread: -1, leftOut: [], range: null });
	}

	/** Those that are left out too. */
	states() {
		return this.sumCells(this.model.states.length, (cells, cell) => cells.state[cell],
			{ ...this.filter, leftOut: [] });
	}

	/** By slice, then by the state's place in its order. */
	slicesByState() {
		const { stateOrder, sliceCount } = this.model;

		return this.sumCells(sliceCount * stateOrder.length, (cells, cell) =>
			cells.slice[cell] * stateOrder.length + Math.max(stateOrder.indexOf(cells.state[cell]), 0),
		{ ...this.filter, range: null });
	}

	/** By slice, then by group. @param {number} groups @param {(image: number) => number} groupOf */
	slices(groups, groupOf) {
		const { tree, functions, sliceCount } = this.model;

		return this.sumCells(sliceCount * groups, (cells, cell) =>
			cells.slice[cell] * groups + groupOf(functions[tree.functions[cells.node[cell]]].image),
		{ ...this.filter, range: null });
	}
}
