// Adds up what the lanes of the timeline hold, by state and by time.
/** @import { Side } from "./load.js" */
/** @import { Filter } from "./figures.js" */

/** @typedef {Side["laneSets"]["threads"]} LaneSet */
/** @typedef {{lane: LaneSet["lanes"][0], stretches: number[], firstStep: number}} LaneRow */

/**
 * The lanes that have something to show, in the order in which they begin; the others' lane is last.
 * @param {LaneSet} set @param {Filter} filter @returns {LaneRow[]}
 */
export function shownLanes(set, { event, leftOut }) {
	/** @type {LaneRow[]} */
	const rows = set.lanes.map((lane) => ({ lane, stretches: [], firstStep: Infinity }));

	set.lane.forEach((lane, stretch) => {
		if (set.event[stretch] === event && !leftOut.includes(set.state[stretch])) {
			rows[lane].stretches.push(stretch);
			rows[lane].firstStep = Math.min(rows[lane].firstStep, set.firstStep[stretch]);
		}
	});
	return rows.filter(({ stretches }) => stretches.length)
		.sort((a, b) => Number(a.lane.pid < 0) - Number(b.lane.pid < 0) || a.firstStep - b.firstStep);
}

/**
 * A lane's weight in equal columns of time, for each state that it has; -1 stands for no state.
 * @param {LaneSet} set @param {LaneRow} row
 * @param {number} from @param {number} width Both in steps, and perhaps fractions.
 * @param {number} count Of columns.
 */
export function laneWeights(set, row, from, width, count) {
	/** @type {Map<number, Float64Array>} */
	const states = new Map();

	for (const stretch of row.stretches) {
		const start = (set.firstStep[stretch] - from) / width;
		const end = start + set.steps[stretch] / width;
		const columns = states.get(set.state[stretch]) ?? new Float64Array(count);

		states.set(set.state[stretch], columns);
		for (let column = Math.max(Math.floor(start), 0); column < Math.min(end, count); column++)
			columns[column] += set.weight[stretch] * width
				* (Math.min(end, column + 1) - Math.max(start, column));
	}
	return states;
}
