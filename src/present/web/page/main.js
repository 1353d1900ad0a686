import { Address } from "./address.js";
import { Controls } from "./controls.js";
import { byId } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { FunctionPanel } from "./functions.js";
import { ImagePanel } from "./images.js";
import { Lanes } from "./lanes.js";
import { load } from "./load.js";
import { buildModel } from "./model.js";
import { SourcePanel } from "./source.js";
import { StateLegend } from "./states.js";
import { showSummary } from "./summary.js";
import { isDark, onSystemThemeChange } from "./theme.js";
import { Timeline } from "./timeline.js";
import { View } from "./view.js";

async function start() {
	const { sides, notes } = await load();
	const view = new View(buildModel(sides), redraw, (gesture) => address.write(gesture));
	/** @type {Address} */
	const address = new Address(view);
	const flame = new FlameGraph(view);
	const timeline = new Timeline(view);
	const lanes = new Lanes(view, timeline);
	const states = new StateLegend(view);
	const controls = new Controls(view, flame, { l: () => lanes.focus(), s: () => states.focus() });
	/** @type {Record<string, {draw: () => void} | undefined>} */
	const panels = { flame, functions: new FunctionPanel(view), images: new ImagePanel(view),
		source: new SourcePanel(view) };

	function redraw() {
		view.palette.isDark = isDark();
		controls.draw();
		timeline.draw();
		states.draw();
		lanes.draw();
		panels[view.tab]?.draw();
		controls.keepFocus();
	}

	document.title = `${sides[0].command || "Profile"} · xperf`;
	byId("command").textContent = byId("command").title =
		sides.map(({ command }) => command).join("  against the baseline  ");
	showSummary(view, notes);
	onSystemThemeChange(redraw);
	byId("loading").hidden = true;
	byId("page").hidden = false;
	redraw();
}

start().catch((error) => {
	byId("loading").hidden = false;
	byId("loading").textContent = `This profile cannot be shown: ${error}. `
		+ "The file may be incomplete, or the browser older than 2024.";
});
