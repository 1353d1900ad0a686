// What the user has chosen. The parts of the page read it, change it, and are then drawn again.
import { Figures } from "./figures.js";
import { formatWeight } from "./format.js";
import { NARROW_CALLS } from "./model.js";
import { Palette } from "./palette.js";
import { Ratio } from "./ratios.js";
/** @import { Filter } from "./figures.js" */
/** @import { Model } from "./model.js" */

const LEAST_COLOURED = 0.001;

/** Text, or else a regular expression; capitals make case matter. @param {string} search */
function searchTest(search) {
	const exact = search !== search.toLowerCase();
	/** @type {RegExp | undefined} */
	let pattern;

	try {
		pattern = new RegExp(search, exact ? "" : "i");
	} catch {
		// It is only text, such as "operator(".
	}
	return (/** @type {string} */ name) =>
		(exact ? name : name.toLowerCase()).includes(search) || Boolean(pattern?.test(name));
}

export class View {
	inverted = false;
	/** The chosen function, image and source line, or -1. */
	func = -1;
	image = -1;
	line = -1;
	/** For each function, if there is a search. @type {boolean[] | null} */
	matches = null;

	/** @param {Model} model @param {() => void} redraw */
	constructor(model, redraw) {
		this.model = model;
		this.redraw = redraw;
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

	/** @param {Partial<Pick<View, "tab" | "inverted" | "func" | "image" | "line">>} changes */
	choose(changes) {
		Object.assign(this, changes);
		this.redraw();
	}

	/** @param {Partial<Filter>} changes */
	filter(changes) {
		this.figures = new Figures(this.model, { ...this.figures.filter, ...changes });
		this.redraw();
	}

	/** @param {string} text */
	search(text) {
		const test = searchTest(text);

		this.matches = text
			? this.model.functions.map(({ name }, func) => func > NARROW_CALLS && test(name)) : null;
		this.redraw();
	}
}
