// Costs, and how two of them compare.

/**
 * @typedef {object} Cost With a baseline, whose figures are the old ones, weights are per run.
 * @property {number} weight
 * @property {number} samples
 * @property {number} oldWeight
 * @property {number} oldSamples
 * @property {number} width In the flame graph.
 */

const FIELDS = 5;

/** An array of costs. */
export class Costs {
	/** @param {number} count */
	constructor(count) {
		this.count = count;
		this.values = new Float64Array(count * FIELDS);
	}

	/** @param {number} index @param {number} side @param {number} weight @param {number} samples */
	addCell(index, side, weight, samples) {
		this.values[index * FIELDS + side * 2] += weight;
		this.values[index * FIELDS + side * 2 + 1] += samples;
	}

	/** @param {number} index @param {Costs} other @param {number} otherIndex */
	add(index, other, otherIndex) {
		for (let field = 0; field < FIELDS; field++)
			this.values[index * FIELDS + field] += other.values[otherIndex * FIELDS + field];
	}

	/** @param {(weight: number, oldWeight: number) => number} choose */
	setWidths(choose) {
		for (let at = 0; at < this.values.length; at += FIELDS)
			this.values[at + 4] = choose(this.values[at], this.values[at + 2]);
	}

	/** @param {number} index */
	has(index) {
		return this.values[index * FIELDS + 1] + this.values[index * FIELDS + 3] > 0;
	}

	/** @param {number} index */
	width(index) {
		return this.values[index * FIELDS + 4];
	}

	/** @param {number} index @returns {Cost} */
	at(index) {
		const { values } = this;
		const at = index * FIELDS;

		return { weight: values[at], samples: values[at + 1], oldWeight: values[at + 2],
			oldSamples: values[at + 3], width: values[at + 4] };
	}

	/** Those with samples, the heaviest first. */
	ranked() {
		const entries = [];

		for (let index = 0; index < this.count; index++)
			if (this.has(index))
				entries.push({ index, cost: this.at(index) });
		return entries.sort((a, b) => b.cost.weight - a.cost.weight
			|| b.cost.oldWeight - a.cost.oldWeight);
	}
}

/** @param {Cost[]} costs @returns {Cost} */
export function addCosts(costs) {
	const sum = { weight: 0, samples: 0, oldWeight: 0, oldSamples: 0, width: 0 };

	for (const cost of costs) {
		sum.weight += cost.weight;
		sum.samples += cost.samples;
		sum.oldWeight += cost.oldWeight;
		sum.oldSamples += cost.oldSamples;
		sum.width += cost.width;
	}
	return sum;
}

const CHANGE_RATIOS = [1.05, 1.25, 2];
const STANDARD_ERRORS = 3;

/** The step of code that only one side has. */
export const ONE_SIDED = CHANGE_RATIOS.length + 1;

/**
 * How far the cost rose, from -ONE_SIDED to ONE_SIDED; 0 if sampling alone explains it.
 * @param {Cost} cost
 */
export function changeStep({ weight, samples, oldWeight, oldSamples }) {
	const variance = weight ** 2 / (samples || 1) + oldWeight ** 2 / (oldSamples || 1);
	const ratio = Math.max(weight, oldWeight) / Math.min(weight, oldWeight);

	if (Math.abs(weight - oldWeight) <= STANDARD_ERRORS * Math.sqrt(variance))
		return 0;
	return Math.sign(weight - oldWeight) * (samples && oldSamples
		? CHANGE_RATIOS.filter((least) => ratio >= least).length : ONE_SIDED);
}
