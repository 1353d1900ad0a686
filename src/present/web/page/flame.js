// The flame graph: zooming, pointing and walking.
import { layOut, rootBox } from "./boxes.js";
import { ONE_SIDED } from "./costs.js";
import { costGrid, describeCost, functionLabel, imageLabel } from "./describe.js";
import { button, byId, clamp, dispatchKey, fill, hideTooltip, make, showTooltip,
	swatch } from "./dom.js";
import { FlamePainter, ROW_HEIGHT } from "./flame_paint.js";
import { isCode } from "./model.js";
/** @import { Box } from "./boxes.js" */
/** @import { View } from "./view.js" */

/** To show a match that was too narrow, the zoom makes it this share of the width at least. */
const LEAST_FOUND = 0.05;

export class FlameGraph {
	scroller = byId("flame-scroller");
	/** @type {Box[][]} */
	rows = [];
	/** @type {Box | null} */
	hovered = null;
	usesKeys = false;
	shownZoom = "";

	/** @param {View} view */
	constructor(view) {
		const canvas = /** @type {HTMLCanvasElement} */ (byId("flame-canvas"));

		this.view = view;
		this.painter = new FlamePainter(view, canvas);
		this.figures = view.figures;
		this.inverted = view.inverted;
		this.root = this.zoomed = this.cursor = rootBox(view.figures, view.inverted);

		canvas.addEventListener("pointermove", (event) => this.hover(event));
		canvas.addEventListener("pointerleave", () => this.hover(null));
		// After the first click of two, another box may lie under the pointer.
		canvas.addEventListener("click", (event) => event.detail < 2 && this.zoom(this.boxAt(event)));
		this.scroller.addEventListener("scroll", () => this.hover(null));
		for (const type of ["keyup", "blur"])
			this.scroller.addEventListener(type, () => {
				this.usesKeys = type === "keyup";
				this.paint();
			});
		this.scroller.addEventListener("keydown", (event) => this.onKey(event));
		byId("reset").addEventListener("click", () => this.zoom(this.root));
		new ResizeObserver(() => view.tab === "flame" && this.arrange()).observe(this.scroller);
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		const row = this.rows[this.cursor.depth] ?? [];
		const place = row.indexOf(this.cursor);

		dispatchKey(event, {
			ArrowUp: () => this.walk(this.cursor.parent),
			ArrowDown: () => this.walk(this.rows[this.cursor.depth + 1]
				?.find((box) => box.parent === this.cursor)),
			ArrowLeft: () => this.walk(row[place - 1]),
			ArrowRight: () => this.walk(row[place + 1]),
			Enter: () => this.zoom(this.cursor),
			Backspace: () => this.zoom(this.zoomed.parent),
			Home: () => this.zoom(this.root),
			n: () => this.findMatch(1),
			N: () => this.findMatch(-1),
			c: () => this.showCalls(),
		});
	}

	draw() {
		const { figures, inverted, zoom } = this.view;
		const [before, now] = [this.figures.filter, figures.filter];
		const isStale = figures !== this.figures || inverted !== this.inverted;
		const hasMoved = String(zoom) !== this.shownZoom || inverted !== this.inverted
			|| before.thread !== now.thread || before.event !== now.event;

		if (isStale)
			this.root = rootBox(figures, inverted);
		if (isStale || String(zoom) !== String(this.zoomed.steps)) {
			this.zoomed = this.cursor = this.root.follow(zoom);
			this.hovered = null;
		}
		Object.assign(this, { figures, inverted, shownZoom: String(zoom) });
		byId("top-down").ariaPressed = String(!inverted);
		byId("inverted").ariaPressed = String(inverted);
		fill(byId("legend"), this.view.model.isComparison ? this.changeLegend() : this.imageLegend());
		this.arrange();
		if (hasMoved)
			this.revealZoom();
	}

	imageLegend() {
		const { palette } = this.view;

		return palette.groupNames.map((name, group) => palette.groups.includes(group)
			&& make("span", "image", swatch(palette.solid(group)), make("span", "clipped", name)));
	}

	changeLegend() {
		const titles = ["gone", "−50%", "−20%", "−5%", "no clear change", "+5%", "+25%", "+100%", "new"];

		if (!this.view.compares)
			return [make("span", "doubtful",
				"No verdicts in a range: the same seconds of two runs hold different work")];
		return [make("span", "scale", "Cost a run", ...titles.map((title, i) => {
			const step = make("span", title === "gone" || title === "new" ? title : "", title);

			step.style.backgroundColor = this.view.palette.ofChange(i - ONE_SIDED);
			return step;
		}))];
	}

	arrange() {
		this.rows = layOut(this.zoomed, this.scroller.clientWidth);
		if (!this.rows[this.cursor.depth]?.includes(this.cursor))
			this.cursor = this.zoomed;
		byId("flame-extent").style.height = `${this.rows.length * ROW_HEIGHT}px`;
		byId("reset").hidden = this.zoomed === this.root;
		byId("flame-empty").hidden = this.zoomed.cost.width > 0;
		this.showStatus();
		this.paint();
	}

	paint() {
		const { scrollTop, clientWidth, clientHeight } = this.scroller;
		const height = Math.min(clientHeight, this.rows.length * ROW_HEIGHT);
		const showsCursor = this.cursor !== this.root || this.usesKeys;

		this.painter.paint(this.rows, new DOMRect(0, scrollTop, clientWidth, height), this.zoomed,
			[this.hovered, showsCursor ? this.cursor : null]);
	}

	showStatus() {
		const { view, cursor } = this;
		const entry = view.model.functions[cursor.func];
		const [first, ...rest] = describeCost(view, cursor.cost);

		fill(byId("status"), [functionLabel(view, cursor.func), imageLabel(view, entry.image),
			make("b", "", first), make("span", "muted", rest.join(" · "))]);
		fill(byId("status-action"), [isCode(entry) && button("plain", () => this.showCalls(),
			view.model.hasStacks ? "Callers and callees" : "Details")]);
	}

	showCalls() {
		if (isCode(this.view.model.functions[this.cursor.func]))
			this.view.choose({ tab: "functions", func: this.cursor.func });
	}

	/** @param {MouseEvent} event */
	boxAt({ offsetX, offsetY }) {
		return this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)]
			?.find((box) => offsetX >= box.left && offsetX < box.right) ?? null;
	}

	/** @param {MouseEvent | null} event */
	hover(event) {
		const box = event && this.boxAt(event);

		if (event && box)
			showTooltip(event, this.details(box));
		else
			hideTooltip();
		this.scroller.classList.toggle("pointing", Boolean(box));
		if (box !== this.hovered || !event) {
			this.hovered = box;
			this.paint();
		}
	}

	/** @param {Box} box */
	details(box) {
		const { view } = this;
		const entry = view.model.functions[box.func];
		const { oldSamples, samples } = box.cost;
		const self = view.figures.functions().self.at(box.func);

		return [make("div", "code name", entry.name), imageLabel(view, entry.image),
			costGrid(view, isCode(entry)
				? [["This box", box.cost], ["Self, anywhere", self]]
				: [["This box", box.cost]]),
			view.model.isComparison && make("div", "muted", `${oldSamples} → ${samples} samples${
				view.verdict(box.cost) || !view.compares ? "" : ": small, or within sampling error"}`)];
	}

	/** @param {Box | null} box */
	zoom(box) {
		if (!box)
			return;
		this.zoomed = this.cursor = box;
		this.view.choose({ zoom: box.steps });
		this.hover(null);
	}

	/** Scrolls to the top, or if the zoomed box is far down, to just above it. */
	revealZoom() {
		const { depth } = this.zoomed;

		this.scroller.scrollTop = depth * ROW_HEIGHT > 0.6 * this.scroller.clientHeight
			? (depth - 4) * ROW_HEIGHT : 0;
		this.paint();
	}

	/** @param {Box | null | undefined} box */
	walk(box) {
		if (!box)
			return;

		const { scroller } = this;

		this.cursor = box;
		scroller.scrollTop = clamp(scroller.scrollTop,
			(box.depth + 3) * ROW_HEIGHT - scroller.clientHeight, (box.depth - 1) * ROW_HEIGHT);
		this.showStatus();
		this.paint();
	}

	/**
	 * Goes through the matches that are drawn, the widest first. If none is, zooms to one.
	 * @param {1 | -1} direction
	 */
	findMatch(direction) {
		const found = this.rows.slice(this.zoomed.depth).flat()
			.filter((box) => this.view.matches?.[box.func])
			.sort((a, b) => direction
				* (b.cost.width - a.cost.width || a.depth - b.depth || a.left - b.left));
		const hidden = !found.length && this.view.matches && this.zoomed.heaviestMatch(this.view.matches);

		if (hidden)
			this.zoom(hidden.path.find(({ cost }) => hidden.cost.width >= LEAST_FOUND * cost.width) ?? null);
		this.walk(hidden || found[(found.indexOf(this.cursor) + 1) % found.length]);
	}
}
