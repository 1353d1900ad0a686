// Reads back what ../html.c wrote.
import { byId } from "./dom.js";
/** @import { RatioFacts } from "./ratios.js" */

/**
 * @typedef {object} Facts Of the profile, or of its baseline; see xperf/query/cube.h.
 * @property {string} info What `xperf info` prints.
 * @property {string} command
 * @property {number} samples
 * @property {number} namedPercent
 * @property {number} lostPercent
 * @property {number} inferredPercent
 * @property {number} truncatedPercent
 * @property {number} cpuSeconds
 * @property {number} coveredSeconds
 * @property {number} durationMs
 * @property {number} sliceMs
 * @property {number} stepNs Of the lanes.
 * @property {number} stepCount
 * @property {boolean} hasStacks
 * @property {boolean} isPartial
 * @property {{label: string, isClock: boolean, isWall: boolean, runs: number}[]} events
 * @property {RatioFacts[]} ratios
 * @property {string[]} states
 * @property {Lane[]} threadLanes
 * @property {Lane[]} processLanes
 * @property {{name: string, tid: number, recording: number}[]} threads
 * @property {{name: string, path: string, isKernel: boolean}[]} images
 * @property {{name: string, image: number, kind: string}[]} functions
 * @property {{path: string, excerpt: {number: number, text: string}[]}[]} files
 * @property {{file: number, number: number}[]} lines
 *
 * @typedef {{name: string, command: string, pid: number, tid: number, members: number,
 *     hasUncounted: boolean}} Lane
 * @typedef {Facts & ReturnType<typeof readColumns>} Side
 */

/** @param {string} id */
function unpack(id) {
	const text = atob(byId(id).textContent ?? "");
	const bytes = new Uint8Array(text.length);

	for (let i = 0; i < text.length; i++)
		bytes[i] = text.charCodeAt(i);
	return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

/** Reads LEB128 numbers in turn. @param {Uint8Array} bytes */
function numberReader(bytes) {
	let at = 0;

	return () => {
		for (let value = 0, scale = 1; ; scale *= 128) {
			const byte = bytes[at++];

			value += (byte & 127) * scale;
			if (!(byte & 128))
				return value;
		}
	};
}

/** @param {Lane[]} lanes @param {() => number} next */
function readStretches(lanes, next) {
	const count = next();

	return {
		lanes,
		lane: new Int32Array(count).map(next),
		event: new Int32Array(count).map(next),
		state: new Int32Array(count).map(() => next() - 1),
		firstStep: new Int32Array(count).map(next),
		steps: new Int32Array(count).map(next),
		weight: new Float64Array(count).map(next),
	};
}

/** @param {Facts} facts @param {() => number} next */
function readColumns(facts, next) {
	const nodeCount = next();
	const parents = new Int32Array(nodeCount).map((_, node) => node - next());
	const nodeFunctions = new Int32Array(nodeCount).map(next);
	const cellCount = next();
	let node = 0;
	const cells = {
		node: new Int32Array(cellCount).map(() => node += next()),
		event: new Int32Array(cellCount).map(next),
		thread: new Int32Array(cellCount).map(next),
		state: new Int32Array(cellCount).map(() => next() - 1),
		slice: new Int32Array(cellCount).map(next),
		line: new Int32Array(cellCount).map(() => next() - 1),
		samples: new Float64Array(cellCount).map(next),
		weight: new Float64Array(cellCount).map(next),
	};
	const laneSets = { threads: readStretches(facts.threadLanes, next),
		processes: readStretches(facts.processLanes, next) };

	return { parents, nodeFunctions, cells, laneSets };
}

/** @returns {Promise<{sides: Side[], notes: string[]}>} */
export async function load() {
	/** @type {[{sides: Facts[], notes: string[]}, ArrayBuffer]} */
	const [facts, numbers] = await Promise.all([unpack("facts").json(),
		unpack("numbers").arrayBuffer()]);
	const next = numberReader(new Uint8Array(numbers));

	return { sides: facts.sides.map((side) => ({ ...side, ...readColumns(side, next) })),
		notes: facts.notes };
}
