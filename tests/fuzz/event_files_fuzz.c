/* The vendors' files. The input is tried as each kind, and what it defines is then encoded. */
#include "../../src/events/vendor/arm.h"
#include "../../src/events/vendor/intel.h"
#include "../../src/events/vendor/mapfile.h"
#include "../../src/events/vendor/published.h"
#include "fuzz/fuzz.h"
#include "xperf/events/formula.h"

void fuzz_seeds(void)
{
	fuzz_seed_text(
		"Family-model,Version,Filename,EventType,Core Role Name\n"
		"GenuineIntel-6-55-[01],V1,/SKX/events/skylakex_core.json,hybridcore,Atom\n");
	fuzz_seed_text("{\"Events\":[{\"EventName\":\"A.B\",\"EventCode\":\"0x2A,0x2B\","
		       "\"UMask\":\"1\",\"Counter\":\"0,1\",\"MSRIndex\":\"0x1a6\","
		       "\"MSRValue\":\"0x10\",\"Unit\":\"CBO\",\"PortMask\":\"1\"}]}");
	fuzz_seed_text("{\"Metrics\":[{\"MetricName\":\"m\",\"Formula\":\"a / b if b else 1e9\","
		       "\"Events\":[{\"Name\":\"A.B:c1:SUP\",\"Alias\":\"a\"}],"
		       "\"Constants\":[{\"Name\":\"HYPERTHREADING_ON\",\"Alias\":\"b\"}]}]}");
	fuzz_seed_text("{\"cpuid\":\"0x41d08\",\"events\":[{\"code\":17,\"name\":\"A\"}]}");
	fuzz_seed_text("{\"product_configuration\":{\"implementer\":\"0x41\"},"
		       "\"events\":{\"A\":{\"code\":\"0x11\"}},"
		       "\"metrics\":{\"m\":{\"formula\":\"A / 8\",\"units\":\"percent\"}}}");
}

static void use_table(const struct cpu_table *table)
{
	const struct sysfs_pmus no_pmus = { 0 };

	vector_for_each(event, &table->events) {
		scoped(request) request = { 0 };
		scoped(encoding) encoding = { 0 };
		size_t taken = 0;

		if (!fuzz_succeeds(request_parse(event->name, GRAMMAR_WITHOUT_COUNT, &request)))
			continue;

		const struct event_entry *found = published_find(table, &request, &taken);

		if (found)
			fuzz_succeeds(published_encode(table, found, &request, taken, &no_pmus,
						       &encoding));
	}
	vector_for_each(metric, &table->metrics) {
		owned(formula) formula = NULL;

		fuzz_succeeds(formula_parse(metric->formula, &formula));
	}
}

void fuzz_one(struct cursor input)
{
	static struct error *(*const readers[])(struct cpu_table *, struct json_object *) = {
		intel_add_core_events, intel_add_uncore_events, intel_add_metrics, arm_add
	};
	autofree char *text = fuzz_text(input);
	owned(json_object) document = NULL;
	scoped(mapfile) mapfile = { 0 };
	struct cpu_id id;

	if (fuzz_succeeds(mapfile_parse(text, &mapfile)) && mapfile_find_name(&mapfile, "skx", &id))
		vector_for_each(row, &mapfile.rows)
			mapfile_row_fits(row, &id);
	if (!fuzz_succeeds(vendor_parse_json(text, &document)))
		return;
	arm_identify(document);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		owned(cpu_table) table = table_new();

		if (fuzz_succeeds(readers[i](table, document)))
			use_table(table);
	}
}
