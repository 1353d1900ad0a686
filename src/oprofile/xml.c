#include "xperf/oprofile/xml.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "cpu_type.h"
#include "xml_attribute.h"
#include "xperf/base/id_map.h"
#include "xperf/present/text/text_line.h"

/* An entry of the symbol table. */
struct listed_symbol {
	const struct row *row; /* the first with this function */
	struct row_list owners; /* the rows whose addresses are its details */
	size_t detail_count;
};

struct document {
	FILE *out;
	const struct table *table;
	bool has_classes;
	VECTOR(struct listed_symbol) symbols;
	struct id_map symbol_ids; /* from 1 */
};

static void document_clear(struct document *document)
{
	vector_for_each(symbol, &document->symbols)
		vector_clear(&symbol->owners);
	vector_clear(&document->symbols);
	id_map_clear(&document->symbol_ids);
}

static void put_unless_empty(FILE *out, const char *name, const char *text)
{
	if (text && *text)
		xml_print_attribute(out, name, text);
}

/* The schema wants a number even where processes or threads were not kept apart. */
static void put_task_id(const struct document *document, const char *name, const struct row *task)
{
	uint32_t id =
		task->kind == ROW_GROUP ? document->table->groups.items[task->slot].id : NO_INDEX;

	fprintf(document->out, " %s=\"%" PRId64 "\"", name, id == NO_INDEX ? -1 : (int64_t)id);
}

static bool fits_in_name(char byte)
{
	return isalnum((uint8_t)byte) || byte == '_' || byte == '-' || byte == '.';
}

/* For attributes that the schema types as XML names: no spaces or slashes, and no digit first. */
static void put_as_name(FILE *out, const char *name, const char *text)
{
	fprintf(out, " %s=\"%s", name, isalpha((uint8_t)*text) ? "" : "_");
	for (const char *next = text; *next; next++) {
		if (fits_in_name(*next))
			fputc(*next, out);
		else if (fits_in_name(next[1]))
			fputc('_', out);
	}
	fputc('"', out);
}

static void print_cpu(const struct document *document)
{
	const struct table *table = document->table;
	const struct recording *recording = table->recording;
	autofree char *type = oprofile_cpu_type(recording->cpu_name);
	char *model = type;
	const char *family = strsep(&model, "/");
	scoped(id_map) cpus = { 0 };
	FILE *out = document->out;

	put_as_name(out, "cputype", family ? family : recording->machine);
	fputc('\n', out);
	put_as_name(out, "processor", model ? model : recording->cpu_name);
	fputc('\n', out);
	vector_for_each(column, &table->columns)
		id_map_put(&cpus, column->id);
	if (table->axis == DIMENSION(CPU))
		fprintf(out, " separatedcpus=\"%zu\"\n", cpus.entries.count);
	fprintf(out, " mhz=\"%g\"\n", (double)recording->cpu_khz / 1000);
}

static void print_options(const struct document *document, const struct xml_heading *heading)
{
	const struct query_options *options = document->table->options;
	FILE *out = document->out;

	fputs("<options ", out);
	put_unless_empty(out, "session", heading->specification);
	put_unless_empty(out, "debuginfo", options->sources ? "true" : "");
	put_unless_empty(out, "details", options->view == VIEW_ADDRESSES ? "true" : "");
	put_unless_empty(out, "excludedependent", heading->own_image_only ? "true" : "");
	put_unless_empty(out, "excludesymbols", heading->excluded_symbols);
	put_unless_empty(out, "imagepath", heading->image_paths);
	put_unless_empty(out, "includesymbols", heading->included_symbols);
	put_unless_empty(out, "merge", heading->merge);
	fputs("/>\n", out);
}

static void print_setup(const struct document *document)
{
	const struct table *table = document->table;
	FILE *out = document->out;

	fputs("<setup>\n", out);
	for (size_t i = 0; i < table->events.count; i++) {
		const struct table_event *event = &table->events.items[i];

		fprintf(out, "<eventsetup  id=\"%zu\"", i);
		put_as_name(out, "eventname", event->event->name);
		fprintf(out, " unitmask=\"%" PRIu64 "\" setupcount=\"%" PRIu64 "\"/>\n",
			event->event->unit_mask, event->period);
	}
	fputs("</setup>\n\n", out);
}

static void print_classes(const struct document *document)
{
	const struct table *table = document->table;
	FILE *out = document->out;

	fputs("<classes>\n", out);
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];
		size_t event = 0;

		while (table->events.items[event].event != column->event.event)
			event++;
		fprintf(out, "<class  name=\"c%zu\"", i);
		if (table->axis == DIMENSION(CPU) && column->id != NO_INDEX)
			fprintf(out, " cpu=\"%u\"", column->id);
		fprintf(out, " event=\"%zu\" mask=\"%" PRIu64 "\"/>\n", event,
			column->event.event->unit_mask);
	}
	fputs("</classes>\n", out);
}

static void print_count(const struct document *document, size_t column, uint64_t samples,
			bool is_detail)
{
	if (document->has_classes)
		fprintf(document->out, "<count  class=\"c%zu\">\n", column);
	else
		fputs(is_detail ? "<count  class=\"\">\n" : "<count>\n", document->out);
	fprintf(document->out, "%" PRIu64 "</count>\n", samples);
}

static void print_counts(const struct document *document, const struct figure *figures)
{
	for (size_t i = 0; i < document->table->columns.count; i++)
		if (figures[i].samples)
			print_count(document, i, figures[i].samples, false);
}

/* The schema wants a count even of a task that appears only among callers. */
static void print_task_counts(const struct document *document, const struct figure *figures)
{
	bool has_samples = false;

	for (size_t i = 0; i < document->table->columns.count; i++)
		has_samples |= figures[i].samples != 0;
	if (has_samples)
		print_counts(document, figures);
	else
		print_count(document, 0, 0, false);
}

static void open_named(const struct document *document, const char *element, const char *name)
{
	fprintf(document->out, "<%s ", element);
	xml_print_attribute(document->out, "name", name);
	fputs(">\n", document->out);
}

static size_t symbol_id(struct document *document, const struct row *row)
{
	struct id_entry *id = id_map_put(&document->symbol_ids, row->key.symbol);

	if (!id->number) {
		vector_push(&document->symbols, (struct listed_symbol){ .row = row });
		id->number = document->symbols.count;
	}
	return id->number - 1;
}

static void print_calls(struct document *document, const char *element, const struct row *function,
			const struct row_list *calls)
{
	FILE *out = document->out;
	bool in_modules = false;

	/* The schema allows bare symbols or modules, but no mixture. */
	vector_for_each(call, calls)
		in_modules |= (*call)->kind != ROW_APPLICATION &&
			      (*call)->key.image != function->key.image;
	fprintf(out, "<%s>\n", element);
	vector_for_each(entry, calls) {
		const struct row *call = *entry;

		if (call->kind == ROW_APPLICATION)
			continue;
		if (in_modules)
			open_named(document, "module", call->image);
		fprintf(out, "<symbol  idref=\"%zu\"%s>\n", symbol_id(document, call),
			call->kind == ROW_SELF ? " self=\"true\"" : "");
		print_counts(document, call->inclusive);
		fputs(in_modules ? "</symbol>\n</module>\n" : "</symbol>\n", out);
	}
	fprintf(out, "</%s>\n", element);
}

/* There is a detail for each address and class with samples. */
static void put_detail_range(struct document *document, struct listed_symbol *symbol,
			     struct row *function)
{
	size_t first = symbol->detail_count;

	vector_push(&symbol->owners, function);
	for (size_t i = 0; i < document->table->columns.count; i++)
		vector_for_each(address, &function->parts)
			symbol->detail_count += (*address)->self[i].samples != 0;
	fprintf(document->out, " detaillo=\"%zu\" detailhi=\"%zu\"", first,
		symbol->detail_count - 1);
}

static void print_functions(struct document *document, const struct row *image)
{
	enum view view = document->table->options->view;

	print_counts(document, image->self);
	vector_for_each(entry, &image->parts) {
		struct row *function = *entry;
		size_t id = symbol_id(document, function);

		fprintf(document->out, "<symbol  idref=\"%zu\"", id);
		if (view == VIEW_ADDRESSES)
			put_detail_range(document, &document->symbols.items[id], function);
		fputs(">\n", document->out);
		if (view == VIEW_CALLS) {
			print_calls(document, "callers", function, &function->callers);
			print_calls(document, "callees", function, &function->parts);
		}
		print_counts(document, function->self);
		fputs("</symbol>\n", document->out);
	}
}

/* The schema has no empty module, thread or process, which a threshold can leave. */
static bool images_have_functions(const struct row *owner)
{
	vector_for_each(image, &owner->parts)
		if ((*image)->parts.count)
			return true;
	return false;
}

static void print_module(struct document *document, const struct row *image)
{
	if (!image->parts.count)
		return;
	open_named(document, "module", image->image);
	print_functions(document, image);
	fputs("</module>\n", document->out);
}

static void print_binary(struct document *document, const struct row *application)
{
	open_named(document, "binary", application->application);
	vector_for_each(image, &application->parts)
		if (!(*image)->is_foreign)
			print_functions(document, *image);
	vector_for_each(image, &application->parts)
		if ((*image)->is_foreign)
			print_module(document, *image);
	fputs("</binary>\n", document->out);
}

static void print_thread(struct document *document, const struct row *thread)
{
	FILE *out = document->out;

	if (!images_have_functions(thread))
		return;
	fputs("<thread ", out);
	put_task_id(document, "tid", thread);
	fputs(">\n", out);
	print_task_counts(document, thread->self);
	vector_for_each(image, &thread->parts)
		print_module(document, *image);
	fputs("</thread>\n", out);
}

static bool process_has_functions(const struct row *process)
{
	if (process->kind != ROW_GROUP)
		return images_have_functions(process);
	vector_for_each(thread, &process->parts)
		if (images_have_functions(*thread))
			return true;
	return false;
}

/* An application whose threads were not kept apart is its own only thread. */
static void print_process(struct document *document, const struct row *process)
{
	FILE *out = document->out;

	if (!process_has_functions(process))
		return;
	fputs("<process ", out);
	put_task_id(document, "pid", process);
	xml_print_attribute(out, "name", process->application);
	fputs(">\n", out);
	print_task_counts(document, process->self);
	if (process->kind == ROW_GROUP)
		vector_for_each(thread, &process->parts)
			print_thread(document, *thread);
	else
		print_thread(document, process);
	fputs("</process>\n", out);
}

/* The schema takes processes or binaries, but sessions that are added up may have some of each. */
static void print_owners(struct document *document)
{
	const struct row_list *owners = &document->table->rows;
	bool any_process = false;

	vector_for_each(row, owners)
		any_process |= (*row)->kind == ROW_GROUP;
	vector_for_each(row, owners) {
		if (any_process)
			print_process(document, *row);
		else
			print_binary(document, *row);
	}
}

static void print_symbol_table(const struct document *document)
{
	FILE *out = document->out;

	fputs("<symboltable>\n", out);
	for (size_t id = 0; id < document->symbols.count; id++) {
		const struct row *row = document->symbols.items[id].row;

		fprintf(out, "<symboldata  id=\"%zu\" ", id);
		xml_print_attribute(out, "name", row->symbol);
		if (*row->source_file) {
			fputc(' ', out);
			xml_print_attribute(out, "file", row->source_file);
			fprintf(out, "  line=\"%u\"", row->source_line);
		}
		fprintf(out, "  startingaddr=\"%08" PRIx64 "\"/>\n", row->vaddr);
	}
	fputs("</symboltable>\n", out);
}

/* The schema types an address as bytes in hex, so it has an even number of digits. */
static int address_digits(uint64_t vaddr)
{
	int bytes = 4;

	while (bytes < 8 && vaddr >> 8 * bytes)
		bytes++;
	return 2 * bytes;
}

static void print_details(const struct document *document, const struct row *function, size_t *id)
{
	FILE *out = document->out;

	for (size_t i = 0; i < document->table->columns.count; i++) {
		vector_for_each(entry, &function->parts) {
			const struct row *address = *entry;

			if (!address->self[i].samples)
				continue;
			fprintf(out, "<detaildata  id=\"%zu\"  vmaoffset=\"%0*" PRIx64 "\"",
				(*id)++, address_digits(address->vaddr), address->vaddr);
			if (strcmp(address->source_file, function->source_file) != 0)
				put_unless_empty(out, "file", address->source_file);
			if (*address->source_file)
				fprintf(out, "  line=\"%u\"", address->source_line);
			fputs(">\n", out);
			print_count(document, i, address->self[i].samples, true);
			fputs("</detaildata>\n", out);
		}
	}
}

static void print_detail_table(const struct document *document)
{
	FILE *out = document->out;

	fputs("<detailtable>\n", out);
	for (size_t id = 0; id < document->symbols.count; id++) {
		size_t detail_id = 0;

		fprintf(out, "<symboldetails  id=\"%zu\">\n", id);
		vector_for_each(function, &document->symbols.items[id].owners)
			print_details(document, *function, &detail_id);
		fputs("</symboldetails>\n", out);
	}
	fputs("</detailtable>\n", out);
}

static void print_bytes_table(const struct document *document)
{
	FILE *out = document->out;
	bool is_open = false; /* the schema allows no empty table */

	for (size_t id = 0; id < document->symbols.count; id++) {
		scoped(buffer) code = { 0 };

		if (!symbolizer_symbol_code(document->table->query->symbolizer,
					    document->symbols.items[id].row->key.symbol, &code))
			continue;
		fprintf(out, "%s<bytes  id=\"%zu\">\n", is_open ? "" : "<bytestable>\n", id);
		is_open = true;
		for (size_t i = 0; i < code.size; i++)
			fprintf(out, "%02X", code.bytes[i]);
		fputs("</bytes>\n", out);
	}
	if (is_open)
		fputs("</bytestable>\n", out);
}

void render_xml(FILE *out, const struct table *table, const struct xml_heading *heading)
{
	scoped(document) document = {
		.out = out,
		.table = table,
		.has_classes = table->events.count > 1 || table->axis == DIMENSION(CPU) ||
			       table->events.items[0].event->unit_mask,
	};

	fputs("<?xml version=\"1.0\" ?>\n<profile  schemaversion=\"3.1\"", out);
	print_cpu(&document);
	xml_print_attribute(out, "title", heading->title);
	fputs(">\n", out);
	if (table->is_partial)
		fputs("<!-- " PARTIAL_WARNING " -->\n", out);
	print_options(&document, heading);
	print_setup(&document);
	if (document.has_classes)
		print_classes(&document);
	print_owners(&document);
	print_symbol_table(&document);
	if (table->options->view == VIEW_ADDRESSES && document.symbols.count) {
		print_detail_table(&document);
		print_bytes_table(&document);
	}
	fputs("</profile>\n", out);
}
