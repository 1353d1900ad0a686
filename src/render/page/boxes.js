// The boxes of the flame graph. Each finds its children only when it is wide enough to be drawn.
import { Costs } from "./costs.js";
/** @import { Cost } from "./costs.js" */
/** @import { Figures } from "./figures.js" */

export class Box {
	/** @type {Box[] | null} */
	#children = null;
	/** Where it was last laid out, in pixels. */
	left = 0;
	right = 0;
	/** The stretch of the children that are too narrow to draw one by one. */
	crumbs = { left: 0, right: 0 };

	/**
	 * @param {number} func @param {Cost} cost @param {Box | null} parent
	 * @param {(box: Box) => Box[]} expand
	 */
	constructor(func, cost, parent, expand) {
		this.func = func;
		this.cost = cost;
		this.parent = parent;
		this.expand = expand;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
	}

	/** The widest first. */
	get children() {
		this.#children ??= this.expand(this).filter((child) => child.cost.width > 0)
			.sort((a, b) => b.cost.width - a.cost.width || a.func - b.func);
		return this.#children;
	}

	/** From the root to this one. */
	get path() {
		const path = [];

		for (let box = /** @type {Box | null} */ (this); box; box = box.parent)
			path.push(box);
		return path.reverse();
	}

	/** The box under this root that is most like one from another. @param {Box} other */
	counterpart(other) {
		let box = /** @type {Box} */ (this);

		for (const { func } of other.path.slice(1)) {
			const child = box.children.find((candidate) => candidate.func === func);

			if (!child)
				break;
			box = child;
		}
		return box;
	}
}

/** @param {Figures} figures @param {number} node @param {Box | null} parent @returns {Box} */
function calleeBox(figures, node, parent) {
	const { tree } = figures.model;

	return new Box(tree.functions[node], figures.inclusive.at(node), parent, (box) => {
		const children = [];

		for (let child = node + 1; child < tree.ends[node]; child = tree.ends[child])
			children.push(calleeBox(figures, child, box));
		return children;
	});
}

/**
 * @param {Figures} figures @param {Box} parent
 * @param {number[]} leaves Where samples fell.
 * @param {number[]} nodes How far up each of those stacks has been followed.
 * @returns {Box[]}
 */
function callerBoxes(figures, parent, leaves, nodes) {
	const { tree } = figures.model;
	/** @type {Map<number, {leaves: number[], callers: number[], costs: Costs}>} */
	const groups = new Map();

	nodes.forEach((node, i) => {
		if (node === 0)
			return;

		const group = groups.get(tree.functions[node]) ?? { leaves: [], callers: [], costs: new Costs(1) };

		groups.set(tree.functions[node], group);
		group.leaves.push(leaves[i]);
		group.callers.push(tree.parents[node]);
		group.costs.add(0, figures.self, leaves[i]);
	});
	return Array.from(groups, ([func, group]) => new Box(func, group.costs.at(0), parent,
		(box) => callerBoxes(figures, box, group.leaves, group.callers)));
}

/** @param {Figures} figures @param {boolean} inverted */
export function rootBox(figures, inverted) {
	if (!inverted)
		return calleeBox(figures, 0, null);

	const leaves = Array.from(figures.model.tree.parents.keys())
		.filter((node) => figures.self.has(node));

	return new Box(0, figures.total, null, (box) => callerBoxes(figures, box, leaves, leaves));
}

const NARROWEST_PIXELS = 1;

/**
 * The boxes to draw, in rows from left to right; the last is empty.
 * @param {Box} zoomed @param {number} width
 */
export function layOut(zoomed, width) {
	const rows = zoomed.path.map((box) => [Object.assign(box,
		{ left: 0, right: width, crumbs: { left: 0, right: 0 } })]);
	const scale = width / zoomed.cost.width;

	for (;;) {
		const row = [];

		for (const parent of rows[rows.length - 1]) {
			const crumbs = parent.crumbs = { left: parent.left, right: parent.left };

			for (const child of parent.children) {
				child.left = crumbs.right;
				child.right = crumbs.right += child.cost.width * scale;
				if (child.cost.width * scale >= NARROWEST_PIXELS) {
					crumbs.left = child.right;
					row.push(child);
				}
			}
		}
		rows.push(row);
		if (!row.length)
			return rows;
	}
}
