// How far the profile can be trusted. This is about all of it, whatever is selected.
import { button, byId, fill, make } from "./dom.js";
import { formatCount, formatCounted, formatTime } from "./format.js";
/** @import { Side } from "./load.js" */
/** @import { View } from "./view.js" */

/** The lines of `xperf info`, as titles and texts. @param {Side} side */
function infoItems(side) {
	return side.info.trimEnd().split("\n").map((line) =>
		[line.slice(0, line.indexOf(":")), line.slice(line.indexOf(":") + 1).trim()]);
}

/** @param {Side} side */
function warningsOf(side) {
	return infoItems(side).filter(([title]) => title === "Warning").map(([, text]) => text);
}

/** @param {string} figure @param {string} meaning */
function card(figure, meaning) {
	return make("div", "card", make("b", "", figure), make("span", "muted", meaning));
}

/** @param {Side} side @param {string | false} title */
function describeSide(side, title) {
	return make("section", "", title && make("h2", "", title),
		make("div", "cards",
			card(formatCount(side.samples), "samples"),
			side.coveredSeconds > 0 && card(formatTime(side.coveredSeconds * 1e9),
				side.cpuSeconds ? `of ${formatTime(side.cpuSeconds * 1e9)} CPU covered` : "covered"),
			card(`${side.namedPercent.toFixed(1)}%`, "in named functions"),
			card(`${side.lostPercent.toFixed(1)}%`, "of samples lost"),
			side.inferredPercent > 0 && card(`${side.inferredPercent.toFixed(1)}%`, "of stacks inferred"),
			side.hasStacks && card(`${side.truncatedPercent.toFixed(1)}%`, "of stacks truncated")),
		...warningsOf(side).map((text) => make("p", "warning", text)),
		make("dl", "", ...infoItems(side).filter(([name]) => name !== "Warning")
			.flatMap(([name, text]) => [make("dt", "muted", name), make("dd", "", text)])));
}

/** @param {View} view @param {string[]} notes */
export function showSummary(view, notes) {
	const { sides, isComparison } = view.model;
	const warnings = sides.flatMap(warningsOf).length;
	const partial = sides.findIndex((side) => side.isPartial);

	fill(byId("summary"), [
		make("p", "muted", "This is about the whole profile. "
			+ "It ignores the range, the thread and the rest of the selection."),
		...sides.map((side, index) => describeSide(side, isComparison && ["Profile", "Baseline"][index])),
		notes.length > 0 && make("section", "", make("h2", "", "Notes on this page"),
			...notes.map((note) => make("p", "", note))),
	]);
	byId("partial").hidden = partial < 0;
	byId("partial").textContent = `The ${partial ? "baseline" : "profile"} is partial: some of its `
		+ "files could not be read. See the summary.";
	fill(byId("trust"), [button(warnings ? "chip doubtful" : "chip sound",
		() => view.choose({ tab: "summary" }),
		warnings ? formatCounted(warnings, "warning")
			: notes.length ? formatCounted(notes.length, "note") : "No warnings")]);
}
