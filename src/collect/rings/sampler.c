#include "sampler.h"

#include <errno.h>

#include "xperf/host/diagnosis.h"

struct place {
	pid_t pid; /* a thread, -1 for every one, or a cgroup's descriptor */
	unsigned long flags;
	bool on_exec;
};

/* What read() gives for the read_format of every channel. */
struct reading {
	uint64_t counted;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t id;
	uint64_t lost; /* stays 0 where the kernel does not count them */
};

static struct reading read_event(int fd)
{
	struct reading reading = { 0 };

	system_event_read(fd, &reading, sizeof(reading));
	return reading;
}

static bool is_side_band(const struct sampler *sampler, uint32_t channel)
{
	return channel == sampler->channel_count - 1;
}

static bool should_run(const struct sampler *sampler, uint32_t channel)
{
	return is_side_band(sampler, channel) ||
	       (sampler->sampling && !sampler->channels[channel].retired &&
		!sampler->channels[channel].standby &&
		sampler->channels[channel].is_prompt == sampler->is_prompt);
}

/* A CPU's leaders are opened just before its members. */
static int newest_fd(const struct sampler *sampler, uint32_t channel)
{
	for (size_t i = sampler->events.count; i-- > 0;)
		if (sampler->events.items[i].channel == channel)
			return sampler->events.items[i].fd;
	return -1;
}

/* The kernel may have lowered its greatest rate since the plan was made. Each sample carries its
 * own weight, so a lower frequency changes no total. */
static int open_within_rate(struct sampler *sampler, struct sampler_channel *channel,
			    struct perf_event_attr *attr, const struct place *place, int cpu)
{
	int group_fd = channel->is_member ? newest_fd(sampler, channel->leader) : -1;

	for (;;) {
		int fd = system_event_open(attr, place->pid, cpu, group_fd, place->flags);

		if (fd >= 0 || errno != EINVAL || !attr->freq)
			return fd;

		uint64_t limit = host_max_sample_rate();

		errno = EINVAL;
		if (!limit || limit >= attr->sample_freq)
			return -1;
		sampler->lowered_rate = channel->attr.sample_freq = attr->sample_freq = limit;
	}
}

static struct error *open_event(struct sampler *sampler, uint32_t channel,
				const struct cpu_rings *rings, const struct place *place)
{
	struct perf_event_attr attr = sampler->channels[channel].attr;
	int ring_fd = is_side_band(sampler, channel) ? rings->side_band_fd : rings->samples_fd;
	struct open_attempt attempt = {
		.event_name = sampler->channels[channel].name,
		.attr = &attr,
		.pid = place->flags ? -1 : place->pid,
		.cpu = rings->cpu,
		.cgroup = place->flags,
	};

	attr.disabled = !sampler->channels[channel].is_member;
	attr.inherit = !sampler->cpu_target;
	if (rings->is_away)
		attr.sample_stack_user = plan_away_stack_copy(sampler->rings->sizes.away_bytes,
							      attr.sample_stack_user);
	attr.enable_on_exec = attr.disabled && place->on_exec && should_run(sampler, channel);

	autoclose int fd =
		open_within_rate(sampler, &sampler->channels[channel], &attr, place, rings->cpu);

	if (fd < 0 || system_event_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) != 0)
		return explain_open_failure(errno, &attempt, sampler->host);
	record_channels_add_id(sampler->ids, read_event(fd).id, channel, rings->cpu);
	vector_push(
		&sampler->events,
		(struct open_event){ .fd = take_fd(&fd), .cpu = rings->cpu, .channel = channel });
	return NULL;
}

static struct error *open_channels(struct sampler *sampler, const struct cpu_rings *rings,
				   const struct place *place, bool members)
{
	for (uint32_t i = 0; !is_side_band(sampler, i); i++) {
		const struct sampler_channel *channel = &sampler->channels[i];
		const struct cpu_list *cpus = channel->cpus;

		if (!channel->retired && channel->is_member == members &&
		    (!cpus || !cpus->count || cpu_list_has(cpus, rings->cpu)))
			TRY(open_event(sampler, i, rings, place));
	}
	return NULL;
}

/* The side band comes first, so that no sample precedes the mappings that it needs. */
static struct error *open_on_cpu(struct sampler *sampler, const struct cpu_rings *rings,
				 const struct place *place)
{
	TRY(open_event(sampler, sampler->channel_count - 1, rings, place));
	TRY(open_channels(sampler, rings, place, false));
	return open_channels(sampler, rings, place, true);
}

static struct error *open_on_thread(struct sampler *sampler, const struct place *place)
{
	vector_for_each(rings, &sampler->rings->cpus)
		TRY(open_on_cpu(sampler, rings, place));
	return NULL;
}

static size_t events_per_thread(const struct sampler *sampler)
{
	return sampler->channel_count * sampler->rings->cpus.count;
}

static void begin(struct sampler *sampler, bool sampling)
{
	sampler->sampling = sampling;
	sampler->closed = xcalloc(sampler->channel_count, sizeof(*sampler->closed));
}

struct error *sampler_follow_command(struct sampler *sampler, pid_t held_child, bool sampling)
{
	begin(sampler, sampling);
	TRY(target_reserve_descriptors(events_per_thread(sampler) + sampler->rings->rings.count));
	return open_on_thread(sampler, &(struct place){ .pid = held_child, .on_exec = true });
}

static void switch_event(const struct sampler *sampler, const struct open_event *event, bool on)
{
	if (!sampler->channels[event->channel].is_member)
		system_event_ioctl(event->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
				   0);
}

static void switch_events(const struct sampler *sampler, size_t first, bool side_band, bool on)
{
	for (size_t i = first; i < sampler->events.count; i++) {
		const struct open_event *event = &sampler->events.items[i];

		if (is_side_band(sampler, event->channel) == side_band &&
		    (!on || should_run(sampler, event->channel)))
			switch_event(sampler, event, on);
	}
}

static void start_events(const struct sampler *sampler, size_t first)
{
	switch_events(sampler, first, true, true);
	switch_events(sampler, first, false, true);
}

static struct error *attach_thread(void *context, pid_t pid, pid_t tid)
{
	(void)pid;
	return open_on_thread(context, &(struct place){ .pid = tid });
}

static void add_reading(struct channel_totals *totals, int fd)
{
	struct reading reading = read_event(fd);

	totals->counted += reading.counted;
	totals->running_ns += reading.running_ns;
	totals->lost += reading.lost;
}

static void close_cpu(struct sampler *sampler, int cpu)
{
	size_t kept = 0;

	vector_for_each(event, &sampler->events) {
		if (event->cpu != cpu) {
			sampler->events.items[kept++] = *event;
			continue;
		}
		add_reading(&sampler->closed[event->channel], event->fd);
		close(event->fd);
	}
	sampler->events.count = kept;
}

/* The kernel detaches a CPU's events for good when it goes off line, however briefly; the sign is
 * that the clock of its side-band event stands still. A cgroup's does so whenever it is not
 * running there, so for a cgroup only the list of CPUs tells. */
static bool is_watched(struct sampler *sampler, int cpu, const struct cpu_list *online)
{
	vector_for_each(event, &sampler->events) {
		if (event->cpu != cpu || !is_side_band(sampler, event->channel))
			continue;
		if (sampler->cpu_target->kind == TARGET_CGROUP)
			return cpu_list_has(online, cpu);

		uint64_t before_ns = event->enabled_ns;

		event->enabled_ns = read_event(event->fd).enabled_ns;
		return event->enabled_ns != before_ns;
	}
	return false;
}

struct error *sampler_follow_hotplug(struct sampler *sampler)
{
	const struct target *target = sampler->cpu_target;
	scoped(cpu_list) online = { 0 };

	if (!target)
		return NULL;

	struct place place = { .pid = -1 };

	if (target->kind == TARGET_CGROUP)
		place = (struct place){ .pid = target->cgroup_fd, .flags = PERF_FLAG_PID_CGROUP };
	cpu_list_online(&online);
	vector_for_each(rings, &sampler->rings->cpus) {
		if (is_watched(sampler, rings->cpu, &online))
			continue;
		close_cpu(sampler, rings->cpu);
		if (!cpu_list_has(&online, rings->cpu))
			continue;

		size_t first = sampler->events.count;
		owned(error) err = open_on_cpu(sampler, rings, &place);

		if (!err) {
			start_events(sampler, first);
			continue;
		}
		close_cpu(sampler, rings->cpu);
		/* It has gone off line again since we looked. */
		if (error_errno(err) != ENODEV)
			return take(err);
	}
	return NULL;
}

struct error *sampler_attach(struct sampler *sampler, const struct target *target, bool sampling)
{
	begin(sampler, sampling);
	if (target_takes_whole_cpus(target)) {
		sampler->cpu_target = target;
		TRY(target_reserve_descriptors(events_per_thread(sampler) +
					       sampler->rings->rings.count));
		return sampler_follow_hotplug(sampler);
	}
	TRY(target_for_each_thread(target, events_per_thread(sampler), attach_thread, sampler));
	start_events(sampler, 0);
	return NULL;
}

void sampler_set_sampling(struct sampler *sampler, bool sampling)
{
	sampler->sampling = sampling;
	switch_events(sampler, 0, false, sampling);
}

void sampler_stop(struct sampler *sampler)
{
	switch_events(sampler, 0, false, false);
	switch_events(sampler, 0, true, false);
}

void sampler_retire(struct sampler *sampler, uint32_t channel)
{
	size_t kept = 0;

	sampler->channels[channel].retired = true;
	/* Closed rather than disabled, so that it no longer adds to the cost of every fork. */
	vector_for_each(event, &sampler->events) {
		if (event->channel != channel) {
			sampler->events.items[kept++] = *event;
			continue;
		}
		add_reading(&sampler->closed[channel], event->fd);
		close(event->fd);
	}
	sampler->events.count = kept;
}

/* One CPU after another, so that none is sampled twice or left out for long. */
static void update_events(const struct sampler *sampler)
{
	vector_for_each(event, &sampler->events)
		switch_event(sampler, event, should_run(sampler, event->channel));
}

void sampler_set_prompt(struct sampler *sampler, bool is_prompt)
{
	sampler->is_prompt = is_prompt;
	update_events(sampler);
}

void sampler_deepen(struct sampler *sampler)
{
	for (uint32_t channel = 1; channel < sampler->channel_count; channel++) {
		if (sampler->channels[channel].standby)
			sampler->channels[channel - 1].retired = true;
		sampler->channels[channel].standby = false;
	}
	update_events(sampler);
	/* Members first: they would start to run by themselves once their leader was closed. */
	for (uint32_t channel = 0; channel < sampler->channel_count; channel++)
		if (sampler->channels[channel].retired && sampler->channels[channel].is_member)
			sampler_retire(sampler, channel);
	for (uint32_t channel = 0; channel < sampler->channel_count; channel++)
		if (sampler->channels[channel].retired)
			sampler_retire(sampler, channel);
}

struct channel_totals sampler_totals(const struct sampler *sampler, uint32_t channel)
{
	struct channel_totals totals = sampler->closed[channel];

	vector_for_each(event, &sampler->events)
		if (event->channel == channel)
			add_reading(&totals, event->fd);
	return totals;
}

void sampler_close(struct sampler *sampler)
{
	for (size_t i = sampler->events.count; i-- > 0;)
		close(sampler->events.items[i].fd);
	vector_clear(&sampler->events);
	free(take(sampler->closed));
	sampler->cpu_target = NULL;
}
