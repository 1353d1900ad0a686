// Figures as text.
/** @import { Cost } from "./costs.js" */

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} value */
export function formatCount(value) {
	return GROUPED.format(value);
}

/** @param {number} count @param {string} noun */
export function formatCounted(count, noun) {
	return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
	const percent = whole ? 100 * part / whole : 0;

	return percent > 0 && percent < 0.005 ? "<0.01%" : `${percent.toFixed(2)}%`;
}

/** @param {number} ns */
export function formatTime(ns) {
	const [scale, unit] = ns >= 999.5e6 ? [1e9, "s"] : ns >= 999.5e3 ? [1e6, "ms"] : [1e3, "µs"];
	const value = ns / scale;

	return ns ? `${value >= 99.95 ? formatCount(value) : value.toPrecision(3)} ${unit}` : "0";
}

/** A place on the timeline, exactly. @param {number} ms */
export function formatInstant(ms) {
	return `${Number((ms / 1000).toFixed(3))} s`;
}

/** @param {number} weight @param {{isClock: boolean}} event */
export function formatWeight(weight, event) {
	return event.isClock ? formatTime(weight) : COMPACT.format(weight).replace("B", "G");
}

/** @param {Cost} cost @param {{isClock: boolean}} event */
export function formatDifference({ weight, oldWeight }, event) {
	const sign = weight > oldWeight ? "+" : weight < oldWeight ? "−" : "";

	return sign + formatWeight(Math.abs(weight - oldWeight), event);
}

/** @param {Cost} cost */
export function formatChange({ weight, oldWeight }) {
	if (!weight || !oldWeight)
		return weight ? "new" : oldWeight ? "gone" : "";
	return `${weight >= oldWeight ? "+" : "−"}${Math.abs(100 * weight / oldWeight - 100).toFixed(1)}%`;
}

/** Without the arguments of its templates and its parameters, where room is short. @param {string} name */
export function shortName(name) {
	let depth = 0;
	let short = "";

	if (/operator\s*[<>(-]/.test(name))
		return name;
	for (const character of name.replaceAll("(anonymous namespace)::", "")) {
		if (character === "<" && short && depth++ === 0)
			short += "<…>";
		else if (character === ">" && depth)
			depth--;
		else if (!depth)
			short += character;
	}
	return depth ? name : short.replace(/(?<=[\w>])\([^()]*\)( const)?$/, "");
}
