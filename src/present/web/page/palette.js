// Colours: by image, by state, or by change. A change is orange against blue, and stronger as it grows, so
// that it needs no telling of red from green.
import { ONE_SIDED } from "./costs.js";

const IMAGE_HUES = [66, 185, 305, 135, 8, 100];
const KERNEL_HUE = 250;
const RISE_HUE = 50;
const FALL_HUE = 248;
/** Waits that are most often idleness are pale, and those that are most often the answer strong. */
const STATE_COLOURS = new Map([
	["running", "0.72 0.16 150"],
	["runnable", "0.88 0.16 100"],
	["blocked: lock", "0.66 0.19 22"],
	["blocked: disk", "0.66 0.17 300"],
	["blocked: socket", "0.67 0.15 255"],
	["blocked: pipe", "0.79 0.11 205"],
	["blocked: child", "0.76 0.06 65"],
	["blocked: poll", "0.81 0.07 335"],
	["blocked: sleep", "0.79 0.05 265"],
]);
const OTHER_STATE_COLOUR = "0.66 0.01 260";
const WAITING_IMAGE = "[waiting]";
export const MATCH_COLOUR = "#e879f9";

export class Palette {
	isDark = false;
	/** The kernel comes after the busiest images, and all others after it. */
	groupCount = IMAGE_HUES.length + 2;

	/** @param {{name: string, path: string, isKernel: boolean}[]} images @param {number[]} busiestFirst */
	constructor(images, busiestFirst) {
		this.waiting = images.findIndex(({ path }) => path === WAITING_IMAGE);

		const named = busiestFirst.filter((image) => !images[image].isKernel && image !== this.waiting)
			.slice(0, IMAGE_HUES.length);

		/** @type {string[]} */
		this.groupNames = [...IMAGE_HUES.map((_, i) => images[named[i]]?.name ?? ""), "kernel", "other"];
		this.groups = images.map((image, index) => image.isKernel ? IMAGE_HUES.length
			: named.includes(index) ? named.indexOf(index) : this.groupCount - 1);
	}

	/** @param {number} image */
	groupOf(image) {
		return this.groups[image] ?? this.groupCount - 1;
	}

	/** For small marks. @param {number} group */
	solid(group) {
		const hue = [...IMAGE_HUES, KERNEL_HUE][group];

		return `oklch(${this.isDark ? 0.7 : 0.75} ${hue ? 0.13 : 0.01} ${hue ?? 260})`;
	}

	/** @param {number} image */
	ofImage(image) {
		return this.solid(this.groupOf(image));
	}

	/** Dark text can be read on each, in either theme. @param {string} state */
	ofState(state) {
		return `oklch(${STATE_COLOURS.get(state) ?? OTHER_STATE_COLOUR})`;
	}

	get neutral() {
		return `oklch(${this.isDark ? 0.36 : 0.9} 0.008 260)`;
	}

	/** Behind text. Each name has its own shade. @param {{name: string, image: number}} entry */
	ofFunction({ name, image }) {
		if (image >= 0 && image === this.waiting)
			return this.ofState(name.slice(1, -1));

		const hue = [...IMAGE_HUES, KERNEL_HUE][this.groupOf(image)];
		let hash = 0;

		for (let i = 0; i < name.length; i++)
			hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1) >>> 3;

		const lightness = (this.isDark ? 0.74 : 0.81) + 0.07 * (hash % 16) / 15;
		const chroma = hue === IMAGE_HUES[0] ? 0.115 : hue ? 0.08 : 0.012;

		return `oklch(${lightness} ${chroma} ${(hue ?? 260) + (hash >> 4) % 33 - 13})`;
	}

	/** @param {number} step See changeStep(). */
	ofChange(step) {
		const size = Math.min(Math.abs(step), ONE_SIDED - 1);
		const lightness = (this.isDark ? [0, 0.41, 0.48, 0.57] : [0, 0.89, 0.81, 0.71])[size];

		return size ? `oklch(${lightness} ${0.01 + 0.045 * size} ${step > 0 ? RISE_HUE : FALL_HUE})`
			: this.neutral;
	}
}
