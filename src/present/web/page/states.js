// The legend of the threads' states. Each entry leaves its state out, or brings it back.
import { button, byId, fill, make, swatch } from "./dom.js";
import { formatShare } from "./format.js";
/** @import { View } from "./view.js" */

export class StateLegend {
	/** @param {View} view */
	constructor(view) {
		this.view = view;
		this.buttons = view.model.states.map((_, state) => button("image", () => this.toggle(state)));
		fill(byId("states"), view.model.stateOrder.map((state) => this.buttons[state]));
	}

	/** @param {number} state */
	toggle(state) {
		const { leftOut } = this.view.figures.filter;

		this.view.filter({ leftOut: leftOut.includes(state)
			? leftOut.filter((other) => other !== state) : [...leftOut, state] });
	}

	focus() {
		this.buttons[this.view.model.stateOrder[0]]?.focus();
	}

	draw() {
		const { model, figures, palette, event } = this.view;

		byId("states").hidden = !event.isWall;
		if (!event.isWall)
			return;

		const costs = figures.states();
		const whole = model.states.reduce((sum, _, state) => sum + costs.at(state).weight, 0);

		this.buttons.forEach((entry, state) => {
			const isShown = !figures.filter.leftOut.includes(state);

			entry.ariaPressed = String(isShown);
			entry.title = isShown ? "Leave this state out" : "Bring this state back";
			fill(entry, [swatch(palette.ofState(model.states[state])), make("span", "", model.states[state]),
				make("span", "muted", formatShare(costs.at(state).weight, whole))]);
		});
	}
}
