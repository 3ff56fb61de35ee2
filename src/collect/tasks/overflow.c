#include "collect/tasks/overflow.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/number.h"
#include "collect/tasks/tasks.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "sys/clock.h"

/* A sample takes a few microseconds, which disturbs the command at short periods. */
enum { SHORTEST_PERIOD_US = 10, DISTURBING_PERIOD_US = 50 };
enum { LIVE_DRAIN_NS = 500000000 };

/* The words of a PERF_RECORD_SAMPLE: pid and tid, the time, then the group read. */
enum { SAMPLE_IDS, SAMPLE_TIME, SAMPLE_GROUP };

/* One thread's samples so far. It has a separate stream of them on each CPU. */
struct thread_samples {
	uint64_t *last; /* in the shape of a snapshot */
	struct scaled_count *sum;
};

struct overflow {
	struct collector collector;
	const struct sample_event *sample;
	bool live, was_throttled;
	size_t event_count;
	struct tasks *tasks;
	struct scaler **scalers; /* one for each open group */
	struct scaled_count *tail;
	uint64_t *difference;
	uint64_t samples, missed, sampled_ns;
};

static int parse_period(char *text, uint64_t *period)
{
	static const char suffixes[] = "kMG";
	char *last = text + strlen(text) - (*text != '\0');
	const char *suffix = *last ? strchr(suffixes, *last == 'K' ? 'k' : *last) : NULL;
	uint64_t unit = 1;

	if (suffix) {
		*last = '\0';
		for (const char *s = suffixes; s <= suffix; s++)
			unit *= 1000;
	}
	TRY(parse_unsigned(text, 1, INT64_MAX / unit, period));
	*period *= unit;
	return 0;
}

static int parse_sample_event(const char *text, struct selection *selection,
                              struct sample_event *sample)
{
	const char *colon = strchr(text, ':');

	sample->index = NO_INDEX;
	if (colon) {
		TRY(parse_period(arena_strndup(selection->arena, text, (size_t)(colon - text)),
		                 &sample->period));
		TRY(selection_add(selection, colon + 1, &sample->index));
		sample->event = selection->events[sample->index];
	} else {
		TRY(parse_duration(text, 0, &sample->period));
		TRY(catalog_resolve(selection->catalog, "task-clock", &sample->event));
	}
	if (event_is_cpu_time(&sample->event) && sample->period < SHORTEST_PERIOD_US * NS_PER_US)
		return FAIL(EINVAL, "the kernel's shortest period is %dus", SHORTEST_PERIOD_US);
	return 0;
}

int sample_event_parse(const char *text, struct selection *selection, struct sample_event *sample)
{
	const int outcome = parse_sample_event(text, selection, sample);

	return outcome < 0 ? FAIL(-outcome, "--every %s: %s", text, error_message()) : 0;
}

static void make_sampling(const struct sample_event *sample, const struct plan *plan,
                          struct perf_event_attr *attr)
{
	const struct perf_event_attr counted =
		member_attr(plan, &(struct member){.event = sample->index,
	                                           .encoding = sample->event.encodings});

	attr->exclude_user = counted.exclude_user;
	attr->exclude_kernel = counted.exclude_kernel;
	attr->exclude_hv = counted.exclude_hv;
	attr->sample_period = sample->period;
	attr->sample_type |= PERF_SAMPLE_READ;
}

/* 0, or the kernel's error. */
static int try_sampling(const struct sample_event *sample, const struct plan *plan, bool inherit)
{
	struct perf_event_attr attr = encoding_attr(sample->event.encodings, MODE_USER);

	rings_prepare(&attr);
	make_sampling(sample, plan, &attr);
	attr.disabled = 1;
	attr.inherit = inherit;
	return probe_attr(&attr, 0, -1, 0);
}

static bool is_sampled(const struct counter_group *group)
{
	return group->members[0].samples || (group->member_count > 1 && group->members[1].samples);
}

int sample_event_check(const struct sample_event *sample, const struct plan *plan, bool inherit)
{
	const char *name = sample->event.name;

	if (sample->index != NO_INDEX && plan->access[sample->index].status != STATUS_EXACT)
		return FAIL(EINVAL, "--every cannot count %s: %s", name,
		            plan->access[sample->index].reason);
	for (size_t i = 0; i < sample->event.encoding_count; i++)
		if (sample->event.encodings[i].term)
			return FAIL(EINVAL,
			            "--every cannot sample on %s, which is a sum of counters",
			            name);
	for (size_t i = 0; i < plan->group_count; i++)
		if (plan->groups[i].set != plan->groups[0].set || !is_sampled(&plan->groups[i]) ||
		    plan->groups[i].pmu->kind == PMU_SHARED)
			return FAIL(
				EINVAL,
				"--every needs events that fit the core's counters all at "
				"once, and none of a whole socket: ask for fewer, or use -sample");

	const int error = try_sampling(sample, plan, false);

	if (is_denial(error))
		return FAIL(error, "--every needs counters: %s",
		            explain_denial(plan->selection->arena, error, NEED_USER_MODE));
	if (error)
		return FAIL(error, "--every: this machine can count %s but not sample on it", name);
	if (inherit && try_sampling(sample, plan, true))
		return FAIL(EINVAL, "--every can follow threads and children from Linux 6.12 on: "
		                    "add -i to count the main thread alone, or use -sample");
	return 0;
}

static struct thread_samples *samples_of(const struct overflow *overflow, struct task *task)
{
	if (!task->extra) {
		struct thread_samples *sampled = task->extra =
			ARENA_NEW(&task->scratch, struct thread_samples, 1);

		sampled->last =
			ARENA_NEW(&task->scratch, uint64_t, overflow->tasks->counters->words);
		sampled->sum =
			ARENA_NEW(&task->scratch, struct scaled_count, overflow->event_count);
	}
	return task->extra;
}

static void add_interval(struct overflow *overflow, const struct task *task,
                         const struct scaled_count *counts, uint64_t time_ns, uint64_t cpu_ns)
{
	const struct pass *pass = overflow->collector.pass;

	totals_add(pass->totals, &(struct reading){.end_ns = pass_counted_ns(pass, time_ns),
	                                           .duration_ns = cpu_ns,
	                                           .thread = task->id,
	                                           .counts = counts});
}

static void on_sample(struct overflow *overflow, const struct record *sample)
{
	const size_t group = sample->tag;
	const struct open_group *open = &overflow->tasks->counters->groups[group];
	const uint64_t period = overflow->sample->period;
	const struct group_reading *now = (const void *)(sample->words + SAMPLE_GROUP);
	struct group_reading *gain = (void *)overflow->difference;

	/* An exiting thread's group is taken apart while it may still overflow. */
	if (now->value_count != open->member_count)
		return;

	struct task *task = tasks_find(overflow->tasks, sample->task.thread);
	struct thread_samples *sampled = samples_of(overflow, task);
	struct group_reading *last = snapshot_group(sampled->last, open);

	group_subtract(open, now, last, gain);
	for (size_t i = 0; i < open->words; i++)
		((uint64_t *)last)[i] += overflow->difference[i];

	const struct scaled_count *counts =
		scaler_measure(overflow->scalers[group], overflow->difference);
	/* The sampled counter leads, or follows a leader that the hardware needs. */
	const uint64_t periods = (gain->values[!open->members[0]->samples] + period / 2) / period;

	counts_add(sampled->sum, counts, overflow->event_count);
	overflow->samples++;
	overflow->missed += MAX(periods, 1) - 1;
	overflow->sampled_ns += gain->running_ns;
	add_interval(overflow, task, counts, sample->time_ns, gain->running_ns);
}

static void on_record(void *context, const struct record *record)
{
	struct overflow *overflow = context;

	if (record->owner == overflow && record->type == PERF_RECORD_SAMPLE)
		on_sample(overflow, record);
	overflow->was_throttled |= record->type == PERF_RECORD_THROTTLE;
}

/* What a thread did after its last sample is one more interval. */
static void on_done(void *context, struct task *task, uint64_t time_ns)
{
	struct overflow *overflow = context;
	const struct scaled_count *sum = samples_of(overflow, task)->sum;
	uint64_t cpu_ns = 0;

	if (!task->counts) {
		counts_add(samples_of(overflow, task->root)->sum, sum, overflow->event_count);
		return;
	}
	for (size_t i = 0; i < overflow->event_count; i++) {
		struct scaled_count *tail = &overflow->tail[i];

		*tail = task->counts[i];
		tail->value -= MIN(sum[i].value, tail->value);
		tail->running_ns -= MIN(sum[i].running_ns, tail->running_ns);
		cpu_ns = MAX(cpu_ns, tail->running_ns + tail->lost_ns);
	}
	if (cpu_ns || !overflow->samples)
		add_interval(overflow, task, overflow->tail, time_ns, cpu_ns);
}

/* A sample holds one group on one CPU. Its time_enabled includes other CPUs, so it is ignored. */
static struct scaler *scaler_for_samples(struct arena *arena, const struct counters *counters,
                                         struct open_group alone)
{
	alone.offset = 0;
	alone.clock = NO_INDEX;
	return scaler_make(arena,
	                   &(struct counters){.schedule = counters->schedule,
	                                      .access = counters->access,
	                                      .groups = &alone,
	                                      .group_count = 1,
	                                      .words = alone.words},
	                   NULL);
}

static void adjust(struct collector *self, const struct scheduled_counter *counter,
                   struct perf_event_attr *attr)
{
	if (counter && counter->samples)
		make_sampling(((struct overflow *)self)->sample, self->pass->plan, attr);
}

/* The kernel wakes pcount when a ring is half full, which is too seldom for live output. */
static int open_drain_timer(struct collector *self)
{
	self->fd = timer_open();
	TRY(self->fd);
	timer_set(self->fd, monotonic_ns() + LIVE_DRAIN_NS, LIVE_DRAIN_NS);
	return 0;
}

static void drain(struct collector *self)
{
	uint64_t expirations;

	if (read(self->fd, &expirations, sizeof expirations) > 0)
		records_drain(self->pass->tasks->records, false);
}

static int open_overflow(struct collector *self)
{
	struct overflow *overflow = (struct overflow *)self;
	struct tasks *tasks = overflow->tasks;
	const struct counters *counters = tasks->counters;

	tasks->on_done = on_done;
	tasks->context = overflow;
	overflow->scalers = ARENA_NEW(tasks->arena, struct scaler *, counters->group_count);
	overflow->difference = ARENA_NEW(tasks->arena, uint64_t, counters->words);
	overflow->tail = ARENA_NEW(tasks->arena, struct scaled_count, overflow->event_count);
	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];

		if (!open->group)
			continue;
		overflow->scalers[i] = scaler_for_samples(tasks->arena, counters, *open);
		TRY(records_add_ring(tasks->records,
		                     &(struct ring_use){open->reader, overflow, i, &tasks->rings},
		                     tasks->records->task_rings.bytes));
		/* Since Linux 6.16, only the leader reports throttling, so it needs a ring. */
		if (!open->members[0]->samples &&
		    !(self->pass->sites.inherit && tasks->options.exit_records))
			TRY(records_share_ring(open->leader, open->reader));
	}
	return overflow->live ? open_drain_timer(self) : 0;
}

static void explain_missed(const struct overflow *overflow, struct result *result)
{
	const struct ring_losses *rings = &overflow->tasks->rings;

	if (rings->overflowed)
		NOTE(result, NOTE_SAMPLES_LOST);
	if (overflow->missed <= rings->lost || overflow->was_throttled ||
	    !event_is_cpu_time(&overflow->sample->event))
		return;
	if (overflow->collector.pass->plan->user_only)
		NOTE(result, NOTE_KERNEL_SAMPLES_DROPPED,
		     .cause = explain_denial(result->arena, EACCES, NEED_KERNEL_MODE));
	else if (overflow->missed - rings->lost > overflow->samples / 100)
		NOTE(result, NOTE_LATE_TIMER);
}

static void finish(struct collector *self)
{
	const struct overflow *overflow = (struct overflow *)self;
	const struct tasks *tasks = overflow->tasks;
	const uint64_t mean_ns =
		overflow->sampled_ns / MAX(overflow->samples + overflow->missed, 1);
	struct result *result = self->pass->result;

	result->sampling.missed = overflow->missed;
	explain_missed(overflow, result);
	for (size_t i = 0; i < tasks->root_count; i++)
		if (tasks->all[i]->includes_descendants)
			NOTE(result, NOTE_WORK_IN_ANCESTOR);
	if (overflow->samples && mean_ns < DISTURBING_PERIOD_US * NS_PER_US)
		NOTE(result, NOTE_SAMPLING_DISTURBS,
		     .figures = {round((double)mean_ns / 100) / 10});
	if (overflow->was_throttled) {
		result_mark_partial(result);
		NOTE(result, NOTE_THROTTLED);
	}
}

void overflow_add(struct pass *pass, const struct sample_event *sample, bool live)
{
	struct overflow *overflow = collector_add(pass, sizeof *overflow,
	                                          (struct collector){.adjust = adjust,
	                                                             .open = open_overflow,
	                                                             .ready = drain,
	                                                             .finish = finish,
	                                                             .close = collector_close_fd});

	overflow->sample = sample;
	overflow->live = live;
	overflow->event_count = pass->result->event_count;
	overflow->tasks = pass->tasks;
	records_subscribe(pass->tasks->records,
	                  (struct subscriber){.on_record = on_record, .context = overflow});
}
