// A sortable table with one chosen row. Rows are added as they are scrolled to.
import { button, clamp, dispatchKey, fill, make } from "./dom.js";
/** @import { Child } from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} className With "number" in it, the greatest comes first.
 * @property {(row: Row) => number | string} key
 * @property {(row: Row) => Child} cell
 */

const ROWS_AT_ONCE = 100;
const ROWS_A_PAGE = 15;

/** @template {{index: number}} Row */
export class Table {
	head = make("tr", "");
	body = make("tbody", "");
	empty = make("p", "empty", "Nothing matches.");
	/** @type {Row[]} */
	rows = [];
	chosen = -1;
	reversed = false;

	/**
	 * @param {HTMLElement} scroller @param {Column<Row>[]} columns The first sets the first order.
	 * @param {(index: number) => void} onChoose
	 */
	constructor(scroller, columns, onChoose) {
		this.scroller = scroller;
		this.columns = columns;
		this.onChoose = onChoose;
		this.sortedBy = columns[0];
		fill(this.head, columns.map((column) =>
			make("th", column.className, button("", () => this.sortBy(column), column.title))));
		fill(scroller, [make("table", "", make("thead", "", this.head), this.body), this.empty]);
		scroller.style.setProperty("--columns", String(columns.length));
		scroller.style.setProperty("--required",
			String(columns.filter(({ className }) => !className.includes("optional")).length));
		scroller.addEventListener("scroll", () => {
			if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight)
				this.extend(this.body.rows.length + ROWS_AT_ONCE);
		});
		scroller.addEventListener("keydown", (event) => dispatchKey(event, {
			ArrowDown: () => this.move(1),
			ArrowUp: () => this.move(-1),
			PageDown: () => this.move(ROWS_A_PAGE),
			PageUp: () => this.move(-ROWS_A_PAGE),
			Home: () => this.move(-Infinity),
			End: () => this.move(Infinity),
		}));
	}

	get place() {
		return this.rows.findIndex((row) => row.index === this.chosen);
	}

	/** @param {number} distance */
	move(distance) {
		if (this.rows.length)
			this.onChoose(this.rows[clamp(this.place + distance, 0, this.rows.length - 1)].index);
	}

	/** @param {Column<Row>} column */
	sortBy(column) {
		this.reversed = column === this.sortedBy && !this.reversed;
		this.sortedBy = column;
		this.show(this.rows);
		this.mark();
	}

	/** @param {Row[]} rows */
	show(rows) {
		const { key, className } = this.sortedBy;
		const direction = className.includes("number") === this.reversed ? 1 : -1;

		this.rows = rows.sort((a, b) => direction * (Number(key(a) > key(b)) - Number(key(a) < key(b))));
		this.columns.forEach((column, i) => {
			this.head.cells[i].ariaSort = column !== this.sortedBy ? null
				: direction > 0 ? "ascending" : "descending";
		});
		this.empty.hidden = rows.length > 0;
		this.body.replaceChildren();
		this.extend(ROWS_AT_ONCE);
		this.scroller.scrollTop = 0;
	}

	/** @param {number} count */
	extend(count) {
		for (const row of this.rows.slice(this.body.rows.length, count)) {
			const element = make("tr", row.index === this.chosen ? "chosen" : "",
				...this.columns.map((column) => make("td", column.className, column.cell(row))));

			element.addEventListener("click", () => this.onChoose(row.index));
			this.body.append(element);
		}
	}

	mark() {
		this.body.querySelector(".chosen")?.classList.remove("chosen");
		this.body.rows[this.place]?.classList.add("chosen");
	}

	/** Marks the row with this index, and brings it into sight. @param {number} index */
	choose(index) {
		this.chosen = index;
		this.extend(this.place + ROWS_A_PAGE);
		this.mark();
		this.body.rows[this.place]?.scrollIntoView({ block: "nearest" });
	}
}
