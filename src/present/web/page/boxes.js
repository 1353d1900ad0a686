// The boxes of the flame graph. Each finds its children only when it is wide enough to be drawn.
import { addCosts } from "./costs.js";
import { NARROW_CALLS } from "./model.js";
/** @import { Cost } from "./costs.js" */
/** @import { Figures } from "./figures.js" */

/**
 * @typedef {object} Sequel What lies beyond a box: its callees or, inverted, its callers.
 * @property {(box: Box) => Box[]} expand
 * @property {(matches: boolean[]) => number} matchedWidth Of the stacks that have a match there.
 */

/** @type {Sequel} */
const NO_SEQUEL = { expand: () => [], matchedWidth: () => 0 };

export class Box {
	/** @type {Box[] | null} */
	#children = null;
	/** @type {Map<number, Box> | null} */
	#bundles = null;
	/** Where it was last laid out, in pixels. */
	left = 0;
	right = 0;
	/** Of a bundle: its first member's place among the children of its parent. */
	first = 0;

	/**
	 * @param {number} func @param {Cost} cost @param {Box | null} parent
	 * @param {Sequel} sequel
	 */
	constructor(func, cost, parent, sequel) {
		this.func = func;
		this.cost = cost;
		this.parent = parent;
		this.sequel = sequel;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
	}

	/** The widest first. */
	get children() {
		this.#children ??= this.sequel.expand(this).filter((child) => child.cost.width > 0)
			.sort((a, b) => b.cost.width - a.cost.width || a.func - b.func);
		return this.#children;
	}

	/** One box for the children from this one on, to zoom into. @param {number} first */
	bundle(first) {
		const members = this.children.slice(first);
		const bundle = this.#bundles?.get(first)
			?? new Box(NARROW_CALLS, addCosts(members.map(({ cost }) => cost)), this, {
				expand: (box) => members.map(({ func, cost, sequel }) => new Box(func, cost, box, sequel)),
				matchedWidth: (matches) => members.reduce((sum, box) => sum + box.matchedWidth(matches), 0),
			});

		bundle.first = first;
		(this.#bundles ??= new Map()).set(first, bundle);
		return bundle;
	}

	/** From the root to this one. */
	get path() {
		const path = [];

		for (let box = /** @type {Box | null} */ (this); box; box = box.parent)
			path.push(box);
		return path.reverse();
	}

	/** The way to it, which holds for any choice of samples: functions, and for a bundle -1 - first. */
	get steps() {
		return this.path.slice(1).map(({ func, first }) => func === NARROW_CALLS ? -1 - first : func);
	}

	/** The box at the end of the steps. It is empty if no sample took them. @param {number[]} steps */
	follow(steps) {
		const lastCall = steps.findLastIndex((step) => step >= 0);

		// With other samples, a function may be in another bundle, or in none.
		return steps.filter((step, i) => step >= 0 || i > lastCall).reduce((box, step) => step < 0
			? box.bundle(-1 - step)
			: box.children.find(({ func }) => func === step) ?? new Box(step, addCosts([]), box, NO_SEQUEL),
		/** @type {Box} */ (this));
	}

	/** Of the stacks with a match here or beyond. @param {boolean[]} matches */
	matchedWidth(matches) {
		return matches[this.func] ? this.cost.width : this.sequel.matchedWidth(matches);
	}

	/** The first match on the way that has most of them, if there is one. @param {boolean[]} matches */
	heaviestMatch(matches) {
		let box = /** @type {Box} */ (this);

		if (!box.sequel.matchedWidth(matches))
			return null;
		do {
			const widths = box.children.map((child) => child.matchedWidth(matches));

			box = box.children[widths.reduce((best, width, i) => width > widths[best] ? i : best, 0)];
		} while (!matches[box.func]);
		return box;
	}
}

/** @param {Figures} figures @param {number} node @param {Box | null} parent @returns {Box} */
function calleeBox(figures, node, parent) {
	const { tree } = figures.model;

	return new Box(tree.functions[node], figures.inclusive.at(node), parent, {
		expand: (box) => {
			const children = [];

			for (let child = node + 1; child < tree.ends[node]; child = tree.ends[child])
				children.push(calleeBox(figures, child, box));
			return children;
		},
		matchedWidth: (matches) => figures.matchedNodes(matches).widthBelow[node],
	});
}

/**
 * @param {Figures} figures
 * @param {number[]} leaves Where samples fell.
 * @param {number[]} nodes How far up each of those stacks has been followed.
 * @returns {Sequel}
 */
function callersOf(figures, leaves, nodes) {
	return {
		expand: (box) => callerBoxes(figures, box, leaves, nodes),
		matchedWidth: (matches) => {
			const { isAtOrAbove } = figures.matchedNodes(matches);

			return leaves.reduce((sum, leaf, i) => sum + isAtOrAbove[nodes[i]] * figures.self.width(leaf), 0);
		},
	};
}

/**
 * @param {Figures} figures @param {Box} parent @param {number[]} leaves @param {number[]} nodes
 * @returns {Box[]}
 */
function callerBoxes(figures, parent, leaves, nodes) {
	const { tree } = figures.model;
	/** @type {Map<number, {leaves: number[], callers: number[]}>} */
	const groups = new Map();

	nodes.forEach((node, i) => {
		if (node === 0)
			return;

		const group = groups.get(tree.functions[node]) ?? { leaves: [], callers: [] };

		groups.set(tree.functions[node], group);
		group.leaves.push(leaves[i]);
		group.callers.push(tree.parents[node]);
	});
	return Array.from(groups, ([func, group]) => new Box(func,
		addCosts(group.leaves.map((leaf) => figures.self.at(leaf))), parent,
		callersOf(figures, group.leaves, group.callers)));
}

/** @param {Figures} figures @param {boolean} inverted */
export function rootBox(figures, inverted) {
	if (!inverted)
		return calleeBox(figures, 0, null);

	const leaves = Array.from(figures.model.tree.parents.keys())
		.filter((node) => figures.self.has(node));

	return new Box(0, figures.total, null, callersOf(figures, leaves, leaves));
}

const NARROWEST_PIXELS = 1.5;
const LEAST_UNBUNDLED = 200;

/** @param {Box} box @param {number} leastWidth */
function drawnChildren(box, leastWidth) {
	const { children } = box;
	const count = children.findIndex(({ cost }) => cost.width < leastWidth);
	// A bundle gives up a few of its members however narrow, or zooming into it would lead nowhere.
	const first = box.func === NARROW_CALLS ? Math.max(count, LEAST_UNBUNDLED) : count;

	return count < 0 || first >= children.length ? children
		: [...children.slice(0, first), box.bundle(first)];
}

/** The boxes to draw, in rows from left to right. @param {Box} zoomed @param {number} width */
export function layOut(zoomed, width) {
	const rows = zoomed.path.map((box) => [Object.assign(box, { left: 0, right: width })]);
	const scale = width / zoomed.cost.width;

	for (;;) {
		const row = [];

		for (const parent of rows[rows.length - 1]) {
			let { left } = parent;

			if (parent.func === NARROW_CALLS && parent !== zoomed)
				continue;
			for (const child of drawnChildren(parent, NARROWEST_PIXELS / scale)) {
				child.left = left;
				child.right = left += child.cost.width * scale;
				if (child.right - child.left >= NARROWEST_PIXELS / 2)
					row.push(child);
			}
		}
		if (!row.length)
			return rows;
		rows.push(row);
	}
}
