// The table of programs and libraries, with the chosen one's functions beside it.
import { costColumns, costList, costRows } from "./cost_columns.js";
import { costGrid, imageLabel } from "./describe.js";
import { byId, clipped, fill, make } from "./dom.js";
import { functionLink } from "./functions.js";
import { Table } from "./table.js";
/** @import { View } from "./view.js" */

export class ImagePanel {
	/** @param {View} view */
	constructor(view) {
		const { images } = view.model;

		this.view = view;
		this.table = new Table(byId("image-table"), [
			...costColumns(view, "images"),
			{ title: "Image", className: "", key: ({ index }) => images[index].name,
				cell: ({ index }) => imageLabel(view, index) },
			{ title: "Path", className: "optional", key: ({ index }) => images[index].path,
				cell: ({ index }) => clipped("muted", images[index].path) },
		], (image) => view.choose({ image }, "image"));
	}

	draw() {
		const { view, table } = this;
		const { figures, model, matches } = view;

		table.show(costRows(figures.images()));

		const row = table.rows.find(({ index }) => index === view.image) ?? table.rows[0];
		const functions = figures.functions().self.ranked().filter(({ index }) =>
			model.functions[index].image === row?.index && (!matches || matches[index]));

		table.choose(row?.index ?? -1);
		byId("image-details").scrollTop = 0;
		fill(byId("image-details"), !row ? [] : [
			make("h2", "name", model.images[row.index].name),
			make("div", "muted name", model.images[row.index].path),
			costGrid(view, model.hasStacks ? [["Self", row.self], ["Inclusive", row.inclusive]]
				: [["Self", row.self]]),
			costList(view, "Hot functions", functions, model.isComparison ? null : row.self.weight,
				(func) => functionLink(view, func)),
		]);
	}
}
