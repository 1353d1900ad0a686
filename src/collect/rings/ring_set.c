#include "ring_set.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>

#include "xperf/collect/target/target.h"
#include "xperf/host/diagnosis.h"

struct ring_request {
	const struct host_facts *host;
	const struct kernel_features *features;
	const struct cpu_list *home;
	size_t page_bytes;
	bool too_large; /* set by a failure that a smaller ring may avoid */
};

void quiet_event_attr(const struct kernel_features *features, struct perf_event_attr *attr)
{
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = PERF_TYPE_SOFTWARE,
		/* An event with no period takes no samples, so any will do in the dummy's place. */
		.config =
			features->dummy_event ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.use_clockid = features->clockid,
		.clockid = features->clockid ? CLOCK_MONOTONIC : 0,
	};
}

static struct error *add_ring(struct ring_set *set, struct ring_request *request, int cpu,
			      size_t bytes, bool only_side_band, int *ring_fd)
{
	struct perf_event_attr attr;
	struct open_attempt attempt = { .event_name = "cpu-clock", .attr = &attr, .cpu = cpu };

	quiet_event_attr(request->features, &attr);
	attr.watermark = true;
	attr.wakeup_watermark = bytes / 4;

	autoclose int fd = system_event_open(&attr, 0, cpu, -1, 0);

	if (fd < 0)
		return explain_open_failure(errno, &attempt, request->host);

	uint8_t *pages = system_ring_map(fd, request->page_bytes + bytes);

	if (!pages) {
		request->too_large = errno == EPERM || errno == ENOMEM;
		attempt.mapping_ring = true;
		return explain_open_failure(errno, &attempt, request->host);
	}

	struct ring ring = { .control = (void *)pages,
			     .data = pages + request->page_bytes,
			     .size = bytes };

	*ring_fd = fd;
	vector_push(&set->rings,
		    (struct drained_ring){ .fd = take_fd(&fd),
					   .cpu = cpu,
					   .ring = ring,
					   .only_side_band = only_side_band,
					   .is_away = !cpu_list_has(request->home, cpu) });
	return NULL;
}

static struct error *add_cpu(struct ring_set *set, struct ring_request *request, int cpu)
{
	struct cpu_rings rings = { .cpu = cpu, .is_away = !cpu_list_has(request->home, cpu) };
	size_t bytes = rings.is_away ? set->sizes.away_bytes : set->sizes.home_bytes;

	if (!bytes)
		return NULL;
	TRY(add_ring(set, request, cpu, bytes, false, &rings.samples_fd));
	rings.side_band_fd = rings.samples_fd;
	if (request->features->sample_id_all)
		TRY(add_ring(set, request, cpu, plan_side_band_ring(bytes, request->page_bytes),
			     true, &rings.side_band_fd));
	vector_push(&set->cpus, rings);
	return NULL;
}

static struct error *add_every_cpu(struct ring_set *set, struct ring_request *request)
{
	scoped(cpu_list) present = { 0 };
	scoped(cpu_list) online = { 0 };

	cpu_list_present(&present);
	cpu_list_online(&online);
	TRY(target_reserve_descriptors(2 * present.count));
	vector_for_each(cpu, &present) {
		owned(error) err = add_cpu(set, request, *cpu);

		/* Old kernels refuse a CPU that is off line. */
		if (err && (request->too_large || cpu_list_has(&online, *cpu)))
			return take(err);
	}
	return NULL;
}

struct error *ring_set_map(struct ring_set *set, const struct host_facts *host,
			   const struct kernel_features *features, const struct cpu_list *home,
			   struct ring_sizes sizes)
{
	struct ring_request request = { host, features, home, sysconf(_SC_PAGESIZE), false };

	for (;;) {
		set->sizes = sizes;
		request.too_large = false;

		owned(error) err = add_every_cpu(set, &request);

		if (!err || !request.too_large || !plan_smaller_rings(&sizes, request.page_bytes))
			return take(err);
		ring_set_clear(set);
	}
}

void ring_set_clear(struct ring_set *set)
{
	vector_for_each(ring, &set->rings) {
		munmap(ring->ring.control, (size_t)sysconf(_SC_PAGESIZE) + ring->ring.size);
		close(ring->fd);
	}
	vector_clear(&set->rings);
	vector_clear(&set->cpus);
}
