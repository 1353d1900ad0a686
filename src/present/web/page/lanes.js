// A lane for each thread or process, under the timeline and on its scale.
import { byId, clamp, dispatchKey, fill, hideTooltip, make, showTooltip, swatch } from "./dom.js";
import { formatCounted, formatShare } from "./format.js";
import { laneWeights, shownLanes } from "./lane_figures.js";
/** @import { LaneRow } from "./lane_figures.js" */
/** @import { Timeline } from "./timeline.js" */
/** @import { View } from "./view.js" */

const LANE_HEIGHT = 16;
const LANE_GAP = 3;
/** So that a lone sample can be seen. */
const LEAST_FILLED = 0.2;

export class Lanes {
	scroller = byId("lanes");
	canvas = /** @type {HTMLCanvasElement} */ (byId("lane-canvas"));
	choice = /** @type {HTMLSelectElement} */ (byId("lane-kind"));
	/** @type {LaneRow[]} */
	rows = [];
	cursor = 0;
	/** What the canvas was last painted for. Choosing a range does not change it. */
	painted = "";

	/** @param {View} view @param {Timeline} timeline */
	constructor(view, timeline) {
		const { scroller, canvas, choice } = this;
		const { threads, processes } = view.model.sides[0].laneSets;

		this.view = view;
		this.timeline = timeline;
		byId("lane-choice").hidden = !threads.lanes.length;
		choice.value = !threads.lanes.length ? "none" : processes.lanes.length > 1 ? "processes" : "threads";
		choice.addEventListener("change", () => this.draw());
		timeline.selectByDragging(canvas);
		canvas.addEventListener("pointermove", (event) => this.hover(event));
		canvas.addEventListener("pointerdown", (event) => this.moveCursor(this.rowAt(event)));
		byId("lane-names").addEventListener("pointermove",
			(event) => this.describe(event, this.rowAt(event), this.selectedSteps()));
		for (const type of ["pointerleave", "blur"])
			scroller.addEventListener(type, hideTooltip);
		scroller.addEventListener("keydown", (event) => this.onKey(event));
		new ResizeObserver(() => this.draw()).observe(byId("selection"));
	}

	get set() {
		return this.view.model.sides[0].laneSets[this.choice.value === "threads" ? "threads" : "processes"];
	}

	/** The steps in a slice of the timeline; not a whole number. */
	get sliceSteps() {
		const { sliceMs, sides } = this.view.model;

		return sliceMs * 1e6 / sides[0].stepNs;
	}

	/** @returns {[number, number]} */
	selectedSteps() {
		const { range } = this.view.figures.filter;
		const { stepCount } = this.view.model.sides[0];

		return range ? [range[0] * this.sliceSteps, (range[1] + 1) * this.sliceSteps] : [0, stepCount];
	}

	focus() {
		this.scroller.focus();
		this.describeCursor();
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		dispatchKey(event, {
			ArrowUp: () => this.moveCursor(this.cursor - 1),
			ArrowDown: () => this.moveCursor(this.cursor + 1),
			PageUp: () => this.moveCursor(this.cursor - 8),
			PageDown: () => this.moveCursor(this.cursor + 8),
		});
		this.timeline.onKey(event);
		if (event.defaultPrevented)
			this.describeCursor();
	}

	/** @param {number} row */
	moveCursor(row) {
		const { scroller } = this;

		this.cursor = clamp(row, 0, this.rows.length - 1);
		this.markCursor();
		scroller.scrollTop = clamp(scroller.scrollTop,
			(this.cursor + 1) * LANE_HEIGHT - scroller.clientHeight, this.cursor * LANE_HEIGHT);
	}

	markCursor() {
		Array.from(byId("lane-names").children).forEach((name, row) =>
			name.classList.toggle("chosen", row === this.cursor));
		this.scroller.setAttribute("aria-activedescendant", `lane-${this.cursor}`);
	}

	describeCursor() {
		const { left, top } = this.canvas.getBoundingClientRect();

		this.describe({ clientX: left, clientY: top + this.cursor * LANE_HEIGHT }, this.cursor,
			this.selectedSteps());
	}

	/** @param {MouseEvent} event */
	rowAt(event) {
		return Math.floor((event.clientY - this.canvas.getBoundingClientRect().top) / LANE_HEIGHT);
	}

	/** Of the steps under the pointer's pixel. @param {MouseEvent} event */
	hover(event) {
		const { left, width } = this.canvas.getBoundingClientRect();
		const perPixel = this.view.model.sliceCount * this.sliceSteps / width;
		const first = Math.floor(Math.max(event.clientX - left, 0) * perPixel);

		this.describe(event, this.rowAt(event), [first, first + Math.ceil(perPixel)]);
	}

	/** @param {LaneRow["lane"]} lane */
	title({ name, pid, tid, members, hasUncounted }) {
		if (pid >= 0)
			return `${name} [${this.choice.value === "threads" ? tid : pid}]`;
		return hasUncounted ? "All others" : formatCounted(members, "other lane");
	}

	/**
	 * @param {{clientX: number, clientY: number}} point @param {number} index
	 * @param {[number, number]} steps
	 */
	describe(point, index, [from, to]) {
		const { view } = this;
		const { states, stateOrder, sides: [{ stepNs }] } = view.model;
		const row = this.rows[index];

		if (!row || this.scroller.hidden) {
			hideTooltip();
			return;
		}

		const weights = laneWeights(this.set, row, from, to - from, 1);
		const parts = [-1, ...stateOrder].map((state) => ({ state, weight: weights.get(state)?.[0] ?? 0 }))
			.filter(({ weight }) => weight > 0);
		const whole = parts.reduce((sum, { weight }) => sum + weight, 0);
		const seconds = (/** @type {number} */ step) =>
			`${(step * stepNs / 1e9).toFixed(clamp(Math.ceil(9 - Math.log10(stepNs)), 0, 9))} s`;

		showTooltip(point, [make("b", "", this.title(row.lane)),
			!["", row.lane.name].includes(row.lane.command) && make("div", "code name", row.lane.command),
			make("div", "muted", `${seconds(from)} – ${seconds(to)}`),
			parts.length ? make("div", "lane-states", ...parts.flatMap(({ state, weight }) => [
				make("span", "image", swatch(this.colour(state)), states[state] ?? view.event.label),
				make("b", "", view.amount(weight)),
				make("span", "muted", state < 0 ? "" : formatShare(weight, whole)),
			])) : make("div", "", view.event.isWall ? "In none of the states shown" : "No samples")]);
	}

	/** @param {number} state */
	colour(state) {
		return this.view.palette.ofState(this.view.model.states[state] ?? "running");
	}

	draw() {
		const { model, figures: { filter }, palette } = this.view;
		const isShown = this.choice.value !== "none";

		this.scroller.hidden = !isShown;
		byId("selection").classList.toggle("with-lanes", isShown);
		byId("lane-note").hidden = !isShown;
		if (!isShown)
			return;

		const { width } = this.timeline.track.getBoundingClientRect();
		const key = [this.choice.value, filter.event, filter.leftOut, palette.isDark, width].join(" ");
		const [first, last] = filter.range ?? [0, model.sliceCount - 1];

		Object.assign(byId("lane-range").style, { left: `${width * first / model.sliceCount}px`,
			width: `${width * (last + 1 - first) / model.sliceCount}px` });
		byId("lane-range").hidden = !filter.range;
		if (key === this.painted)
			return;
		this.painted = key;
		this.rows = shownLanes(this.set, filter);
		this.listNames();
		this.paint(width);
	}

	listNames() {
		const others = this.set.lanes.find(({ pid }) => pid < 0);

		fill(byId("lane-names"), this.rows.map(({ lane }, row) => Object.assign(
			make("div", "clipped", this.title(lane)), { id: `lane-${row}`, role: "option" })));
		fill(byId("lane-note"), [
			!this.view.event.isWall && make("span", "image", swatch(this.colour(-1)), "had samples"),
			others ? `The last lane adds up the least busy: ${this.title(others).toLowerCase()}` : false]);
		this.cursor = clamp(this.cursor, 0, this.rows.length - 1);
		this.markCursor();
	}

	/**
	 * States are stacked in each column of pixels, since their order within it is not known.
	 * @param {number} width
	 */
	paint(width) {
		const { canvas, view: { model, event } } = this;
		const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
		const count = Math.max(Math.round(width * devicePixelRatio), 1);
		const steps = model.sliceCount * this.sliceSteps / count;
		const lanes = this.rows.map((row) => laneWeights(this.set, row, 0, steps, count));
		const sums = lanes.map((states) => Array.from(states.values()).reduce(
			(sum, columns) => sum.map((weight, column) => weight + columns[column])));
		// A count has no natural height. The sum of all the others would dwarf each single lane.
		const full = event.isClock ? steps * model.sides[0].stepNs
			: Math.max(...sums.map((sum, row) => this.rows[row].lane.pid < 0 ? 1 : Math.max(...sum)));
		const height = Math.round((LANE_HEIGHT - LANE_GAP) * devicePixelRatio);

		canvas.width = count;
		canvas.height = Math.round(lanes.length * LANE_HEIGHT * devicePixelRatio);
		Object.assign(canvas.style, { width: `${width}px`, height: `${lanes.length * LANE_HEIGHT}px` });
		lanes.forEach((states, row) => {
			const bottom = Math.round(((row + 1) * LANE_HEIGHT - 1) * devicePixelRatio);
			const scales = sums[row].map((sum) => sum && height * clamp(sum / full, LEAST_FILLED, 1) / sum);
			const below = new Float64Array(count);

			for (const state of [-1, ...model.stateOrder].filter((own) => states.has(own))) {
				context.fillStyle = this.colour(state);
				stackColumns(context, bottom, below,
					/** @type {Float64Array} */ (states.get(state)).map((weight, x) => weight * scales[x]));
			}
		});
	}
}

/**
 * Paints columns on top of those below, and adds them to these. Neighbours that are alike are one box.
 * @param {CanvasRenderingContext2D} context @param {number} bottom
 * @param {Float64Array} below @param {Float64Array} heights
 */
function stackColumns(context, bottom, below, heights) {
	const lows = below.map(Math.round);
	const highs = below.map((low, x) => Math.round(below[x] = low + heights[x]));

	for (let first = 0, end = 1; first < lows.length; first = end++) {
		while (lows[end] === lows[first] && highs[end] === highs[first])
			end++;
		if (highs[first] > lows[first])
			context.fillRect(first, bottom - highs[first], end - first, highs[first] - lows[first]);
	}
}
