// Metrics of the chosen samples. The arithmetic is that of src/analyze/metrics/estimate.c.
import { make } from "./dom.js";
import { Formula } from "./formula.js";
/** @import { Cost } from "./costs.js" */
/** @import { Figures } from "./figures.js" */
/** @import { Column } from "./table.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {object} RatioFacts See struct ratio.
 * @property {string} name
 * @property {string} unit
 * @property {string} formula
 * @property {string[]} inputs
 * @property {{input: number, event: number, scale: number, period: number, missed: number}[]} terms
 * @property {number} widestMargin
 * @property {number} toleratedShare
 * @property {number} leastTolerance
 *
 * @typedef {(figures: Figures) => Cost} CostOf A row's cost, among the figures of any event.
 */

const RATIO_STANDARD_ERRORS = 2;

export class Ratio {
	/** @param {RatioFacts} facts */
	constructor(facts) {
		this.facts = facts;
		this.formula = new Formula(facts.formula, facts.inputs);
	}

	/** @param {Figures} figures @param {CostOf} costOf */
	estimate(figures, costOf) {
		const ranges = this.facts.inputs.map(() => ({ weight: 0, above: 0, variance: 0 }));

		for (const term of this.facts.terms) {
			const { weight, samples } = costOf(figures.ofEvent(term.event));
			const period = Math.max(weight / (samples || 1), term.period, 1);
			const range = ranges[term.input];

			range.weight += term.scale * weight;
			range.above += term.scale * (period - 1 + term.missed);
			range.variance += term.scale ** 2 * (weight + period) * (period - 1);
		}

		const weights = ranges.map(({ weight }) => weight);
		const value = this.formula.evaluate(weights);
		const shifts = ranges.map(({ weight, above, variance }, input) => {
			const error = RATIO_STANDARD_ERRORS * Math.sqrt(variance);

			return Math.max(...[Math.max(weight - error, 0), weight + error + above].map((end) =>
				Math.abs(this.formula.evaluate(weights.map((own, i) => i === input ? end : own)) - value)));
		});

		return { value, margin: Math.hypot(...shifts) };
	}

	/** @param {{value: number, margin: number}} estimate @param {number} tolerance */
	ifSure({ value, margin }, tolerance) {
		return margin <= Math.max(this.facts.widestMargin * Math.abs(value), tolerance) ? value : NaN;
	}

	/** NaN if it is to be left blank, as for value(). @param {Figures} figures */
	overall(figures) {
		return this.ifSure(this.estimate(figures, ({ total }) => total), this.facts.leastTolerance);
	}

	/** @param {Figures} figures @param {CostOf} costOf */
	value(figures, costOf) {
		const { leastTolerance, toleratedShare } = this.facts;

		return this.ifSure(this.estimate(figures, costOf),
			Math.max(leastTolerance, toleratedShare * Math.abs(this.overall(figures) || 0)));
	}

	/** @param {number} value */
	format(value) {
		if (Number.isNaN(value))
			return "";
		return (Math.abs(value) >= 100 || !value ? value.toFixed(0) : value.toPrecision(3))
			+ this.facts.unit;
	}
}

/**
 * @template {{index: number}} Row
 * @param {View} view @param {(figures: Figures, index: number) => Cost} costOf
 * @param {string} suffix Of the titles. @returns {Column<Row>[]}
 */
export function ratioColumns(view, costOf, suffix = "") {
	return view.ratios.map((ratio) => {
		/** Sorting asks for each many times. @type {Map<number, number>} */
		const values = new Map();
		let { figures, matches } = view;
		/** @param {{index: number}} row */
		const valueOf = ({ index }) => {
			if (figures !== view.figures || matches !== view.matches)
				values.clear();
			({ figures, matches } = view);
			if (!values.has(index))
				values.set(index, ratio.value(figures, (own) => costOf(own, index)));
			return values.get(index) ?? NaN;
		};

		return { title: ratio.facts.name + suffix, className: suffix ? "number optional" : "number",
			key: (row) => Number.isNaN(valueOf(row)) ? -Infinity : valueOf(row),
			cell: (row) => ratio.format(valueOf(row)) };
	});
}

/** Over all the chosen samples. @param {View} view */
export function ratioTotals(view) {
	return view.ratios.map((ratio) => {
		const text = ratio.format(ratio.overall(view.figures));

		return text !== "" && make("span", "ratio", `${ratio.facts.name} ${text}`);
	});
}
