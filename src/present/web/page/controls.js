// The tabs, the choices of event and thread, the search box, and the keys that work everywhere.
import { describeCost } from "./describe.js";
import { byId, dispatchKey, fill, hideTooltip, make } from "./dom.js";
import { ratioTotals } from "./ratios.js";
import { formatShare } from "./format.js";
import { switchTheme } from "./theme.js";
/** @import { FlameGraph } from "./flame.js" */
/** @import { View } from "./view.js" */

export const TABS = ["flame", "functions", "images", "source", "summary"];

/** @param {string} id */
function selectById(id) {
	return /** @type {HTMLSelectElement} */ (byId(id));
}

export class Controls {
	searchBox = /** @type {HTMLInputElement} */ (byId("search"));
	listedEvent = -1;
	shownTab = "";
	usesPointer = false;

	/** @param {View} view @param {FlameGraph} flame @param {Record<string, () => void>} moreKeys */
	constructor(view, flame, moreKeys) {
		const { events, threads, isComparison } = view.model;

		this.view = view;
		this.flame = flame;
		this.moreKeys = moreKeys;
		fill(byId("event"), events.map(({ label }, index) => new Option(label, String(index))));
		selectById("event").disabled = events.length < 2;
		selectById("thread").disabled = threads.length < 2;
		byId("widths-choice").hidden = byId("timeline-key").hidden = !isComparison;
		byId("thread-choice").hidden = threads.every(({ name, tid }) => !name && tid < 0);
		for (const name of ["event", "thread"])
			byId(name).addEventListener("change",
				() => view.filter({ [name]: Number(selectById(name).value) }));
		byId("widths").addEventListener("change", () => view.filter({ widths: selectById("widths").value }));
		for (const tab of TABS)
			byId(`${tab}-tab`).addEventListener("click", () => this.goTo({ tab }));
		byId("top-down").addEventListener("click", () => this.goTo({ tab: "flame", inverted: false }));
		byId("inverted").addEventListener("click", () => this.goTo({ tab: "flame", inverted: true }));
		byId("theme").addEventListener("click", () => this.switchTheme());
		byId("show-help").addEventListener("click", () => this.showHelp());
		byId("help").addEventListener("click", () => /** @type {HTMLDialogElement} */ (byId("help")).close());
		this.searchBox.addEventListener("input",
			() => view.choose({ search: this.searchBox.value }, "search"));
		document.addEventListener("keydown", (event) => this.onKey(event));
		for (const type of ["pointerdown", "keydown"])
			document.addEventListener(type, () => this.usesPointer = type === "pointerdown", true);
		document.addEventListener("change", ({ target }) => this.afterUsing(target, "select"));
		document.addEventListener("click", ({ target }) => this.afterUsing(target, "button"));
	}

	/**
	 * Someone who has clicked a control goes on in the panel; someone with the keys stays on it.
	 * @param {EventTarget | null} target @param {string} selector
	 */
	afterUsing(target, selector) {
		if (this.usesPointer && target instanceof Element && target.closest(selector))
			this.focusPanel();
		this.keepFocus();
	}

	/** What had the focus may have been hidden, or drawn anew. */
	keepFocus() {
		const { activeElement } = document;

		if (activeElement === document.body || !activeElement?.checkVisibility())
			this.focusPanel();
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		const { view } = this;

		if (event.target === this.searchBox)
			dispatchKey(event, { Enter: () => this.acceptSearch(),
				Escape: () => view.search ? this.endSearch() : this.undo() });
		else if (!byId("help").hasAttribute("open"))
			dispatchKey(event, {
				...Object.fromEntries(TABS.map((tab, i) => [i + 1, () => this.goTo({ tab })])),
				"/": () => {
					this.searchBox.focus();
					this.searchBox.select();
				},
				"?": () => this.showHelp(),
				i: () => this.goTo({ tab: "flame", inverted: !view.inverted }),
				t: () => byId("timeline").focus(),
				...this.moreKeys,
				Escape: () => this.undo(),
			});
	}

	undo() {
		const { view } = this;

		if (view.zoom.length && (view.tab === "flame" || (!view.search && !view.figures.filter.range)))
			view.choose({ zoom: [] });
		else if (view.search)
			view.choose({ search: "" });
		else
			view.filter({ range: null });
		this.focusPanel();
	}

	/** @param {{tab: string, inverted?: boolean}} changes */
	goTo(changes) {
		this.view.choose(changes);
		this.focusPanel();
	}

	acceptSearch() {
		this.focusPanel();
		if (this.view.tab === "flame")
			this.flame.findMatch(1);
	}

	endSearch() {
		this.view.choose({ search: "" });
		this.focusPanel();
	}

	focusPanel() {
		const main = byId(`${this.view.tab}-panel`).querySelector("[tabindex]");

		if (!byId("help").hasAttribute("open"))
			/** @type {HTMLElement} */ (main).focus({ preventScroll: true });
	}

	showHelp() {
		/** @type {HTMLDialogElement} */ (byId("help")).showModal();
	}

	switchTheme() {
		switchTheme();
		this.view.redraw();
	}

	listThreads() {
		const { model, figures } = this.view;
		const costs = figures.threads();
		const listed = model.threads.length > 1 ? costs.ranked() : [];
		const whole = listed.reduce((sum, { cost }) => sum + cost.weight, 0);
		const { thread } = figures.filter;
		const rest = model.threads.some(({ tid }) => tid >= 0) ? " [others]" : "";

		if (thread >= 0 && !costs.has(thread))
			listed.push({ index: thread, cost: costs.at(thread) });
		fill(byId("thread"), [new Option(model.threads.length > 1 ? "All" : model.threads[0].name, "-1"),
			...listed.map(({ index, cost }) => {
				const { name, tid, recording } = model.threads[index];
				const share = formatShare(cost.weight, whole);
				const id = recording ? `${tid}#${recording}` : tid;

				return new Option(`${name}${tid < 0 ? rest : ` [${id}]`} · ${share}`, String(index));
			})]);
		this.listedEvent = figures.filter.event;
	}

	draw() {
		const { view } = this;
		const { figures, matches, model } = view;
		const [first, second, third] = describeCost(view, figures.total);

		if (this.listedEvent !== figures.filter.event)
			this.listThreads();
		for (const name of /** @type {const} */ (["event", "thread", "widths"]))
			selectById(name).value = String(figures.filter[name]);
		if (this.searchBox.value !== view.search)
			this.searchBox.value = view.search;
		for (const tab of TABS) {
			byId(`${tab}-tab`).ariaSelected = String(tab === view.tab);
			byId(`${tab}-panel`).hidden = tab !== view.tab;
		}
		if (this.shownTab !== view.tab) {
			hideTooltip();
			this.focusPanel();
		}
		this.shownTab = view.tab;
		fill(byId("total"), [make("b", "", model.isComparison ? first : second),
			make("span", "muted", third), ...ratioTotals(view)]);
		byId("matched").textContent = matches ? describeCost(view, figures.matched(matches))[0] : "";
	}
}
