#include "choice.h"

#include <errno.h>
#include <inttypes.h>

#include "xperf/collect/ptrace/source.h"
#include "xperf/collect/rings/source.h"
#include "xperf/host/diagnosis.h"

/* Why not even a timer on ourselves can be opened, or NULL. No choice of options would then get
 * anything from perf_event. */
static struct error *find_refusal(const char *event_name, struct host_facts *host)
{
	struct perf_event_attr timer = { .size = sizeof(timer),
					 .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = NS_PER_MS,
					 .disabled = 1,
					 .exclude_kernel = 1 };
	int errnum = probe_open(&timer, &(struct cpu_list){ 0 });

	/* A lack of resources is not a refusal. */
	if (!errnum || errnum == EMFILE || errnum == ENFILE || errnum == ENOMEM)
		return NULL;
	host_facts_gather(host);
	return explain_open_failure(errnum, &(struct open_attempt){ event_name, &timer, .cpu = -1 },
				    host);
}

static const char *cause_of(const struct error *err)
{
	return *error_cause(err) ? error_cause(err) : error_message(err);
}

/* Takes `refusal`, which is perf_event's. */
static struct error *fall_back(const struct recorder_options *options,
			       const struct host_facts *host, struct error *refusal,
			       struct string_list *notes, struct source **source)
{
	owned(error) perf = refusal;
	owned(error) ptrace = ptrace_source.open(options, notes, source);

	if (ptrace) {
		autofree char *cause = xasprintf("%s; nor can ptrace serve, as %s", cause_of(perf),
						 cause_of(ptrace));
		autofree char *remedy = xasprintf("%s%s%s", error_remedy(perf),
						  *error_remedy(ptrace) ? "; or, for ptrace, " : "",
						  error_remedy(ptrace));

		return error_set_remedy(error_set_cause(take(perf), "%s", cause), "%s", remedy);
	}
	note_add(notes,
		 "sampling with ptrace, as %s; that gives no kernel frames or hardware events, and "
		 "%" PRIu64 " samples a second%s%s",
		 cause_of(perf), ptrace_source_frequency(options, host),
		 *error_remedy(perf) ? "; for perf_event, " : "", error_remedy(perf));
	return NULL;
}

struct error *open_chosen_source(const struct recorder_options *options, struct string_list *notes,
				 struct source **source)
{
	if (options->sampler == SAMPLER_PTRACE)
		return ptrace_source.open(options, notes, source);

	owned(error) unfit = ptrace_source_check(options);
	bool may_fall_back = options->sampler == SAMPLER_AUTO && !options->strict && !unfit;
	struct host_facts host;
	struct error *refusal =
		may_fall_back ? find_refusal(options->events->items->name, &host) : NULL;

	return refusal ? fall_back(options, &host, refusal, notes, source)
		       : ring_source.open(options, notes, source);
}
