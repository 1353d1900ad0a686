// What the user has chosen. The parts of the page read it, change it, and are then drawn again.
import { changeStep } from "./costs.js";
import { Figures } from "./figures.js";
import { formatWeight } from "./format.js";
import { NARROW_CALLS } from "./model.js";
import { Palette } from "./palette.js";
import { Ratio } from "./ratios.js";
/** @import { Cost } from "./costs.js" */
/** @import { Filter } from "./figures.js" */
/** @import { Model } from "./model.js" */

const LEAST_COLOURED = 0.001;

/** A change of less than this share of the total is not called one, however sure. */
const LEAST_CHANGE = 0.005;

/**
 * As text if any name holds that, or if it reads like "[unknown]"; else as a regular expression.
 * Capitals make case matter.
 * @param {string} search @param {string[]} names
 */
function findMatches(search, names) {
	const exact = search !== search.toLowerCase();
	const asText = names.map((name) => (exact ? name : name.toLowerCase()).includes(search));

	if (asText.includes(true) || /^\[[^\]]*\]$/.test(search))
		return asText;
	try {
		const pattern = new RegExp(search, exact ? "" : "i");

		return names.map((name) => pattern.test(name));
	} catch {
		return asText;
	}
}

/** @typedef {Pick<View, "tab" | "inverted" | "zoom" | "search" | "func" | "image" | "line">} Choices */

export class View {
	inverted = false;
	/** The way to the widest box of the flame graph; see Box.steps. @type {number[]} */
	zoom = [];
	search = "";
	/** The chosen function, image and source line, or -1. */
	func = -1;
	image = -1;
	line = -1;
	/** For each function, if there is a search. @type {boolean[] | null} */
	matches = null;

	/**
	 * @param {Model} model @param {() => void} redraw
	 * @param {(gesture: string) => void} onChange
	 */
	constructor(model, redraw, onChange) {
		this.model = model;
		this.redraw = redraw;
		this.onChange = onChange;
		this.ratios = model.sides[0].ratios.map((facts) => new Ratio(facts));
		/** @type {string} */
		this.tab = model.hasStacks ? "flame" : "functions";
		this.figures = new Figures(model, { thread: -1, leftOut: [], range: null, widths: "both",
			event: Math.max(model.events.findIndex(({ isWall }) => isWall), 0) });

		const { self, inclusive } = this.figures.images();
		const busiest = new Set([...self.ranked(), ...inclusive.ranked()].map(({ index }) => index)
			.filter((image) => inclusive.at(image).weight >= LEAST_COLOURED * this.figures.total.weight));

		this.palette = new Palette(model.images, [...busiest]);
	}

	get event() {
		return this.model.events[this.figures.filter.event];
	}

	/** @param {number} weight */
	amount(weight) {
		return formatWeight(weight, this.event);
	}

	/** The same seconds of two runs hold different work, so a part of them cannot be compared. */
	get compares() {
		const [first, last] = this.figures.filter.range ?? [0, Infinity];

		return this.model.isComparison && first === 0 && last >= this.model.sliceCount - 1;
	}

	/** As changeStep(), and 0 for what is too small or cannot be compared. @param {Cost} cost */
	verdict(cost) {
		const { weight, oldWeight } = this.figures.total;
		const least = LEAST_CHANGE * Math.max(weight, oldWeight);

		return this.compares && Math.abs(cost.weight - cost.oldWeight) >= least ? changeStep(cost) : 0;
	}

	/** Without drawing. @param {Partial<Choices>} choices @param {Partial<Filter>} changes */
	set(choices, changes) {
		const { search, inverted, figures } = this;
		const filter = { ...figures.filter, ...changes };

		if (choices.inverted === !inverted)
			this.zoom = [];
		Object.assign(this, choices);
		if (JSON.stringify(filter) !== JSON.stringify(figures.filter))
			this.figures = new Figures(this.model, filter);
		if (this.search !== search)
			this.matches = !this.search ? null : findMatches(this.search,
				this.model.functions.map(({ name }, func) => func > NARROW_CALLS ? name : ""))
				.fill(false, 0, NARROW_CALLS + 1);
	}

	/**
	 * @param {Partial<Choices>} choices
	 * @param {string} gesture Changes in a row that name the same one are a single step for Back.
	 */
	choose(choices, gesture = "") {
		this.set(choices, {});
		this.redraw();
		this.onChange(gesture);
	}

	/** @param {Partial<Filter>} changes @param {string} gesture As for choose(). */
	filter(changes, gesture = "") {
		this.set({}, changes);
		this.redraw();
		this.onChange(gesture);
	}
}
