// The cost of each slice of time, and choosing a range of them.
import { addCosts } from "./costs.js";
import { byId, clamp, dispatchKey, fill, hideTooltip, make, showTooltip } from "./dom.js";
import { formatCounted, formatInstant } from "./format.js";
/** @import { View } from "./view.js" */

const TICK_PIXELS = 90;
const GRIP_PIXELS = 6;

export class Timeline {
	track = byId("timeline");
	/** The ends of the range: the one that stays, and the one that moves. */
	anchor = 0;
	head = 0;
	/** Counts the drags, each of which is one step for Back. */
	drags = 0;
	/** @type {{weight: number, samples: number, oldWeight: number, parts: number[]}[]} */
	slices = [];

	/** @param {View} view */
	constructor(view) {
		const { track } = this;

		this.view = view;
		track.hidden = byId("ticks").hidden = byId("range").hidden = view.model.sliceCount < 2;
		this.selectByDragging(track);
		track.addEventListener("pointermove", (event) => this.hover(event));
		track.addEventListener("pointerleave", hideTooltip);
		track.addEventListener("keydown", (event) => this.onKey(event));
		byId("whole-run").addEventListener("click", () => view.filter({ range: null }));
		new ResizeObserver(() => this.drawTicks()).observe(track);
	}

	/** @param {HTMLElement} element As wide as the timeline. */
	selectByDragging(element) {
		element.addEventListener("pointerdown", (event) => {
			if (event.button !== 0)
				return;

			const edges = this.edgesAt(event);

			element.setPointerCapture(event.pointerId);
			this.drags++;
			if (edges)
				[this.head, this.anchor] = edges;
			else
				this.select(this.sliceAt(event), event.shiftKey);
		});
		element.addEventListener("pointermove", (event) => {
			element.classList.toggle("on-edge", Boolean(this.edgesAt(event)));
			if (element.hasPointerCapture(event.pointerId) && this.sliceAt(event) !== this.head)
				this.select(this.sliceAt(event), true);
		});
		element.addEventListener("dblclick", () => this.view.filter({ range: null }));
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		const last = this.view.model.sliceCount - 1;
		const { range } = this.view.figures.filter;

		dispatchKey(event, {
			ArrowLeft: () => this.select(range ? this.head - 1 : last, event.shiftKey),
			ArrowRight: () => this.select(range ? this.head + 1 : 0, event.shiftKey),
			Home: () => this.select(0, event.shiftKey),
			End: () => this.select(last, event.shiftKey),
			...range && { Escape: () => this.view.filter({ range: null }) },
		});
	}

	/** @param {MouseEvent} event */
	sliceAt(event) {
		const { left, width } = this.track.getBoundingClientRect();
		const count = this.view.model.sliceCount;

		return clamp(Math.floor((event.clientX - left) / width * count), 0, count - 1);
	}

	/**
	 * If the pointer is on an edge of the range: that one's slice, and the other's.
	 * @param {MouseEvent} event
	 */
	edgesAt({ clientX }) {
		const { range } = this.view.figures.filter;
		const { left, right } = byId("brush").getBoundingClientRect();
		const [toLeft, toRight] = [Math.abs(clientX - left), Math.abs(clientX - right)];

		if (!range || Math.min(toLeft, toRight) > GRIP_PIXELS)
			return null;
		return toLeft < toRight ? range : [range[1], range[0]];
	}

	/** @param {number} slice @param {boolean} extend */
	select(slice, extend) {
		this.head = clamp(slice, 0, this.view.model.sliceCount - 1);
		if (!extend || !this.view.figures.filter.range)
			this.anchor = this.head;
		this.view.filter({ range: [Math.min(this.anchor, this.head), Math.max(this.anchor, this.head)] },
			`range ${this.drags}`);
	}

	/** @param {number} first @param {number} last */
	span(first, last) {
		const { sliceMs } = this.view.model;

		return `${formatInstant(first * sliceMs)} – ${formatInstant((last + 1) * sliceMs)}`;
	}

	/** @param {MouseEvent} event */
	hover(event) {
		const { view } = this;
		const index = this.sliceAt(event);
		const { weight, oldWeight, samples } = this.slices[index];

		showTooltip(event, [make("b", "", this.span(index, index)),
			make("div", "", view.model.isComparison
				? `${view.amount(oldWeight)} → ${view.amount(weight)} a run`
				: `${view.amount(weight)} · ${formatCounted(samples, "sample")}`),
			make("div", "muted", "Drag to select a range")]);
	}

	/** Elapsed time is divided by state, and other events by image. */
	divide() {
		const { palette, figures, model, event } = this.view;

		if (event.isWall && model.states.length)
			return { costs: figures.slicesByState(),
				colours: model.stateOrder.map((state) => palette.ofState(model.states[state])) };
		return { costs: figures.slices(palette.groupCount, (image) => palette.groupOf(image)),
			colours: palette.groupNames.map((_name, group) => palette.solid(group)) };
	}

	/** @param {ReturnType<Timeline["divide"]>} division */
	measure({ costs, colours }) {
		const { model } = this.view;

		return Array.from({ length: model.sliceCount }, (_, index) => {
			const parts = colours.map((_colour, group) => costs.at(index * colours.length + group));

			return { ...addCosts(parts), parts: parts.map((part) => part.weight) };
		});
	}

	draw() {
		const { figures: { filter: { range } }, model } = this.view;
		const division = this.divide();
		const slices = this.slices = this.measure(division);
		const highest = Math.max(...slices.map((slice) => Math.max(slice.weight, slice.oldWeight)));
		/** @param {string} className @param {number} weight @param {string} colour */
		const piece = (className, weight, colour) => {
			const element = make("i", className);

			Object.assign(element.style, { height: `${100 * weight / highest}%`, backgroundColor: colour });
			return weight > 0 && element;
		};

		fill(byId("slices"), slices.map((slice, index) =>
			make("div", range && (index < range[0] || index > range[1]) ? "outside" : "",
				...model.isComparison
					? [piece("current", slice.weight, ""), piece("old", slice.oldWeight, "")]
					: slice.parts.map((weight, group) => piece("", weight, division.colours[group])))));
		// Back, or a link, may have brought another range.
		if (range && String(range) !== String([this.anchor, this.head].sort((a, b) => a - b)))
			[this.anchor, this.head] = range;
		byId("brush").hidden = byId("whole-run").hidden = !range;
		byId("range").textContent = range ? this.span(...range) : "Drag to select a time range";
		if (range)
			Object.assign(byId("brush").style, { left: `${100 * range[0] / slices.length}%`,
				width: `${100 * (range[1] + 1 - range[0]) / slices.length}%` });
	}

	drawTicks() {
		const lengthMs = this.view.model.sliceCount * this.view.model.sliceMs;
		const leastMs = Math.max(1, lengthMs * TICK_PIXELS / Math.max(this.track.clientWidth, 1));
		const power = 10 ** Math.floor(Math.log10(leastMs));
		const stepMs = power * ([1, 2, 5].find((digit) => digit * power >= leastMs) ?? 10);
		const ticks = [];

		for (let ms = 0; ms < lengthMs - leastMs / 2; ms += stepMs) {
			ticks.push(make("span", "", formatInstant(ms)));
			ticks[ticks.length - 1].style.left = `${100 * ms / lengthMs}%`;
		}
		fill(byId("ticks"), ticks);
	}
}
