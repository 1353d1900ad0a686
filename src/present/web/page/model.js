// One tree of stacks for the profile and its baseline, and the tables that it refers to.
/** @import { Side } from "./load.js" */

/** The function of a box that stands for several. Function 0 is the root. */
export const NARROW_CALLS = 1;

/** Others come after these, by name. */
const FIRST_STATES = ["running", "runnable"];

/** A list that holds one item for each key. @template T */
class Interned {
	/** @type {T[]} */
	items = [];
	/** @type {Map<string | number, number>} */
	indexes = new Map();

	/** @param {string | number} key @param {T} item */
	add(key, item) {
		let index = this.indexes.get(key);

		if (index === undefined)
			this.indexes.set(key, index = this.items.push(item) - 1);
		return index;
	}
}

/**
 * Numbers nodes depth first, so that node n's descendants are those after it and before ends[n].
 * @param {number[]} parents Each below its own index; node 0 is the root.
 * @param {number[]} functions
 */
function orderDepthFirst(parents, functions) {
	const count = parents.length;
	const sizes = new Int32Array(count).fill(1);
	const places = new Int32Array(count);
	const nextFree = new Int32Array(count).fill(1);
	const tree = { count, parents: new Int32Array(count).fill(-1),
		functions: new Int32Array(count), ends: new Int32Array(count).fill(count) };

	for (let node = count - 1; node > 0; node--)
		sizes[parents[node]] += sizes[node];
	for (let node = 1; node < count; node++) {
		const place = places[node] = nextFree[parents[node]];

		nextFree[parents[node]] += sizes[node];
		nextFree[node] = place + 1;
		tree.parents[place] = places[parents[node]];
		tree.functions[place] = functions[node];
		tree.ends[place] = place + sizes[node];
	}
	return { tree, places };
}

/** With a baseline, things are matched by name; without, all that the query kept apart stay so. */
class ModelBuilder {
	/** @type {Interned<Side["images"][0]>} */
	images = new Interned();
	/** @type {Interned<Side["functions"][0]>} */
	functions = new Interned();
	/** @type {Interned<Side["threads"][0]>} */
	threads = new Interned();
	/** @type {Map<string, number>} */
	nodeIndexes = new Map();
	parents = [-1];
	nodeFunctions = [this.functions.add("root", { name: "All", image: -1, kind: "root" })];

	/** @param {Side[]} sides */
	constructor(sides) {
		this.functions.add("narrow", { name: "Narrower calls", image: -1, kind: "narrow" });
		this.byName = sides.length > 1;
		this.hasStacks = sides.every((side) => side.hasStacks);
	}

	/** @param {number} parent @param {number} func */
	child(parent, func) {
		if (this.byName || !this.hasStacks) {
			const key = `${parent} ${func}`;
			const known = this.nodeIndexes.get(key);

			if (known)
				return known;
			this.nodeIndexes.set(key, this.parents.length);
		}
		this.nodeFunctions.push(func);
		return this.parents.push(parent) - 1;
	}

	/** @param {Side} side */
	addFunctions(side) {
		const images = side.images.map((image, index) =>
			this.images.add(this.byName ? image.name : index, image));

		return side.functions.map((entry, index) => {
			const image = images[entry.image] ?? -1;

			return this.functions.add(this.byName ? `${entry.kind} ${image} ${entry.name}` : index,
				{ ...entry, image });
		});
	}

	/** Without stacks, a function lies under its image. @param {number} root @param {number} func */
	flatChild(root, func) {
		const { image } = this.functions.items[func];
		const name = this.images.items[image]?.name ?? "";
		const group = this.functions.add(`image ${image}`, { name, image, kind: "image" });

		return this.child(this.child(root, group), func);
	}

	/** Gives the node for each of the side's own. @param {Side} side */
	addNodes(side) {
		const functions = this.addFunctions(side);
		const nodes = new Int32Array(side.parents.length);
		const roots = new Int32Array(side.parents.length);

		side.parents.forEach((parent, node) => {
			const func = functions[side.nodeFunctions[node]];

			if (parent < 0)
				nodes[node] = this.child(0, func);
			else if (this.hasStacks || this.functions.items[func].kind === "inlined")
				nodes[node] = this.child(nodes[parent], func);
			else
				nodes[node] = this.flatChild(roots[parent], func);
			roots[node] = parent < 0 ? nodes[node] : roots[parent];
		});
		return nodes;
	}

	/** @param {Side} side */
	addThreads(side) {
		return side.threads.map((thread, index) => this.byName
			? this.threads.add(thread.name, { ...thread, tid: -1 })
			: this.threads.add(index, thread));
	}
}

/** @param {Side[]} sides The profile, then its baseline if there is one. */
export function buildModel(sides) {
	const builder = new ModelBuilder(sides);
	const nodes = sides.map((side) => builder.addNodes(side));
	const { tree, places } = orderDepthFirst(builder.parents, builder.nodeFunctions);
	const sliceMs = Math.max(...sides.map((side) => side.sliceMs));
	const durationMs = Math.max(...sides.map((side) => side.durationMs));
	const events = sides[0].events.filter(({ label }) =>
		sides.every((side) => side.events.some((event) => event.label === label)));
	// The profile's own keep their numbers, which its lanes use too.
	const states = [...new Set(sides.flatMap((side) => side.states))];
	const stateOrder = [...new Set([...FIRST_STATES, ...[...states].sort()])]
		.map((name) => states.indexOf(name)).filter((state) => state >= 0);
	let sliceCount = Math.max(1, Math.ceil(durationMs / sliceMs));

	const cells = sides.map((side, index) => {
		const threads = builder.addThreads(side);
		const common = side.events.map((own) => events.findIndex(({ label }) => label === own.label));
		const ownStates = side.states.map((name) => states.indexOf(name));
		const { event, node, thread, state, slice, weight } = side.cells;
		const slices = slice.map((own) => Math.floor(own * side.sliceMs / sliceMs));
		/** @param {number} cell */
		const runs = (cell) => builder.byName ? side.events[event[cell]].runs || 1 : 1;

		sliceCount = slices.reduce((most, own) => Math.max(most, own + 1), sliceCount);
		return {
			...side.cells,
			node: node.map((own) => places[nodes[index][own]]),
			event: event.map((own) => common[own]),
			thread: thread.map((own) => threads[own]),
			state: state.map((own) => ownStates[own] ?? -1),
			slice: slices,
			weight: weight.map((own, cell) => own / runs(cell)),
		};
	});

	return { sides, tree, cells, events, states, stateOrder, sliceMs, sliceCount, durationMs,
		isComparison: builder.byName, hasStacks: builder.hasStacks,
		images: builder.images.items, functions: builder.functions.items,
		threads: builder.threads.items };
}

/** @typedef {ReturnType<typeof buildModel>} Model */

/** As opposed to a frame that only groups others. @param {{kind: string}} entry */
export function isCode(entry) {
	return entry.kind === "function" || entry.kind === "inlined";
}
