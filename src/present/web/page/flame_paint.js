// Paints the rows of the flame graph that are in sight.
import { ONE_SIDED } from "./costs.js";
import { formatChange, formatShare, shortName } from "./format.js";
import { NARROW_CALLS, isCode } from "./model.js";
import { MATCH_COLOUR } from "./palette.js";
/** @import { Box } from "./boxes.js" */
/** @import { View } from "./view.js" */

export const ROW_HEIGHT = 21;
const LABEL_MARGIN = 5;
const MARK_HEIGHT = 4;
const NARROWEST_LABEL = 34;

export class FlamePainter {
	/** @param {View} view @param {HTMLCanvasElement} canvas */
	constructor(view, canvas) {
		this.view = view;
		this.canvas = canvas;
		this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	}

	/**
	 * @param {Box[][]} rows @param {DOMRect} sight
	 * @param {Box} zoomed @param {(Box | null)[]} outlined
	 */
	paint(rows, sight, zoomed, outlined) {
		const { canvas, context } = this;
		const first = Math.floor(sight.y / ROW_HEIGHT);
		const style = getComputedStyle(canvas);

		canvas.width = Math.round(sight.width * devicePixelRatio);
		canvas.height = Math.round(sight.height * devicePixelRatio);
		canvas.style.height = `${sight.height}px`;
		context.scale(devicePixelRatio, devicePixelRatio);
		context.translate(0, -sight.y);
		context.font = `12px ${style.fontFamily}`;
		context.letterSpacing = "0.01px"; // which keeps a font from turning 0x1 into 0×1
		context.textBaseline = "middle";
		for (const row of rows.slice(first, first + Math.ceil(sight.height / ROW_HEIGHT) + 1))
			for (const box of row)
				this.paintBox(box, box.depth < zoomed.depth, style.color);
		context.globalAlpha = 1;
		context.strokeStyle = style.color;
		context.lineWidth = 1.5;
		for (const box of outlined)
			if (box) {
				this.trace(box, 0.75);
				context.stroke();
			}
	}

	/** @param {Box} box @param {number} inset */
	trace(box, inset) {
		const left = Math.round(box.left);
		const width = Math.round(box.right) - left;

		this.context.beginPath();
		this.context.roundRect(left + inset, box.depth * ROW_HEIGHT + inset,
			Math.max(width - (width > 2 ? 1 : 0.4) - 2 * inset, 0.6), ROW_HEIGHT - 1 - 2 * inset,
			width > 8 ? 2.5 : 0);
	}

	/** @param {Box} box @param {boolean} isAboveZoom @param {string} ink */
	paintBox(box, isAboveZoom, ink) {
		const { context, view: { model, palette, matches } } = this;
		const entry = model.functions[box.func];
		const step = this.view.verdict(box.cost);
		const isTinted = !model.isComparison && (isCode(entry) || entry.kind === "image");
		const isDimmed = matches ? !matches[box.func] : isAboveZoom;

		context.globalAlpha = isDimmed ? 0.25 : box.func === NARROW_CALLS && !step ? 0.55 : 1;
		context.fillStyle = !isTinted ? palette.ofChange(step)
			: matches?.[box.func] ? MATCH_COLOUR : palette.ofFunction(entry);
		this.trace(box, 0);
		context.fill();
		if (Math.abs(step) === ONE_SIDED)
			this.hatch(box, step);
		context.globalAlpha = isDimmed || box.func === NARROW_CALLS ? 0.6 : 1;
		context.fillStyle = isTinted && !isDimmed ? "#17130e" : ink;
		if (box.right - box.left >= NARROWEST_LABEL * (box.func === NARROW_CALLS ? 4 : 1))
			this.label(box);
		if (matches && !matches[box.func] && !isAboveZoom)
			this.markMatches(box, box.matchedWidth(matches) / box.cost.width);
	}

	/**
	 * A strip along its foot stands for the matches beyond it, which may be too narrow to be drawn.
	 * @param {Box} box @param {number} fraction
	 */
	markMatches({ left, right, depth }, fraction) {
		const { context } = this;

		context.globalAlpha = 1;
		context.fillStyle = MATCH_COLOUR;
		if (fraction > 0)
			context.fillRect(Math.round(left), (depth + 1) * ROW_HEIGHT - 1 - MARK_HEIGHT,
				Math.min(Math.max((right - left) * fraction, MARK_HEIGHT), right - left), MARK_HEIGHT);
	}

	/** New code is hatched one way, and vanished code the other. @param {Box} box @param {number} step */
	hatch(box, step) {
		const { context } = this;
		const top = box.depth * ROW_HEIGHT;

		context.save();
		context.clip();
		context.beginPath();
		for (let x = box.left - ROW_HEIGHT; x < box.right; x += 9) {
			context.moveTo(x, step > 0 ? top + ROW_HEIGHT : top);
			context.lineTo(x + ROW_HEIGHT, step > 0 ? top : top + ROW_HEIGHT);
		}
		context.strokeStyle = this.view.palette.isDark ? "#0005" : "#fff7";
		context.lineWidth = 2.5;
		context.stroke();
		context.restore();
	}

	/** @param {string} text @param {number} room */
	fit(text, room) {
		let fits = 0;

		if (this.context.measureText(text).width <= room)
			return text;
		for (let fails = Math.min(text.length, room); fails - fits > 1;) {
			const length = Math.floor((fits + fails) / 2);

			if (this.context.measureText(`${text.slice(0, length)}…`).width <= room)
				fits = length;
			else
				fails = length;
		}
		return fits > 1 ? `${text.slice(0, fits)}…` : "";
	}

	/** @param {Box} box */
	label(box) {
		const { context, view: { model, figures } } = this;
		const { name, kind } = model.functions[box.func];
		const room = box.right - box.left - 2 * LABEL_MARGIN;
		const middle = (box.depth + 0.5) * ROW_HEIGHT;
		const short = shortName(name) + (kind === "inlined" ? " (inlined)" : "");
		const text = this.fit(short, room);
		const figure = !model.isComparison ? formatShare(box.cost.weight, figures.total.weight)
			: this.view.compares ? formatChange(box.cost) : "";

		context.fillText(text, box.left + LABEL_MARGIN, middle);
		if (text === short && context.measureText(`${text}    ${figure}`).width < room) {
			context.globalAlpha *= 0.75;
			context.textAlign = "right";
			context.fillText(figure, box.right - LABEL_MARGIN - 1, middle);
			context.textAlign = "left";
		}
	}
}
