// Keeps the view in the page's address, so that Back, a reload and a link all lead to it.
import { TABS } from "./controls.js";
/** @import { View } from "./view.js" */

/** Browsers refuse a page that rewrites its address for every key of one that is held down. */
const REWRITE_DELAY_MS = 120;

/** @param {View} view @returns {Record<string, string>} */
function fieldsOf({ tab, inverted, zoom, search, func, image, line, figures: { filter } }) {
	return Object.fromEntries(Object.entries({ tab, inverted, zoom, search, func, image, line, ...filter })
		.map(([key, value]) => [key, Array.isArray(value) ? value.join("_") : String(value ?? "")]));
}

export class Address {
	gesture = "";
	/** What the current entry is about to be rewritten to. @type {string | null} */
	pending = null;

	/** @param {View} view */
	constructor(view) {
		this.view = view;
		this.defaults = fieldsOf(view);
		this.read();
		addEventListener("popstate", () => {
			this.pending = null;
			this.gesture = "";
			this.read();
			view.redraw();
		});
	}

	/** Anyone can write an address, so what is not in the profile falls back to the default. */
	read() {
		const { model } = this.view;
		const fields = { ...this.defaults,
			...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
		/** @param {string} key @param {number} least @param {number} end */
		const list = (key, least, end) => fields[key].split("_").filter(Boolean).map(Number)
			.filter((value) => Number.isInteger(value) && value >= least && value < end);
		/** @param {string} key @param {number} end */
		const index = (key, end) => list(key, 0, end)[0] ?? Number(this.defaults[key]);
		/** @param {string} key @param {string[]} words */
		const word = (key, words) => words.includes(fields[key]) ? fields[key] : this.defaults[key];
		const [first, last] = list("range", 0, model.sliceCount);

		this.view.set({
			tab: word("tab", TABS),
			inverted: fields.inverted === "true",
			zoom: list("zoom", -Infinity, model.functions.length),
			search: fields.search,
			func: index("func", model.functions.length),
			image: index("image", model.images.length),
			line: index("line", model.sides[0].lines.length),
		}, {
			event: index("event", model.events.length),
			thread: index("thread", model.threads.length),
			leftOut: list("leftOut", 0, model.states.length),
			range: first <= last ? [first, last] : null,
			widths: word("widths", ["profile", "baseline"]),
		});
	}

	flush() {
		if (this.pending !== null)
			history.replaceState(null, "", this.pending);
		this.pending = null;
	}

	/** @param {string} gesture See View.choose(). */
	write(gesture) {
		const hash = `#${new URLSearchParams(Object.entries(fieldsOf(this.view))
			.filter(([key, value]) => value !== this.defaults[key]))}`;

		if (hash === (this.pending ?? (location.hash || "#")))
			return;
		if (gesture && gesture === this.gesture) {
			if (this.pending === null)
				setTimeout(() => this.flush(), REWRITE_DELAY_MS);
			this.pending = hash;
		} else {
			this.flush();
			history.pushState(null, "", hash);
		}
		this.gesture = gesture;
	}
}
