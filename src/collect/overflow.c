#include "collect/overflow.h"

#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "collect/validate.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "counter/refusal.h"

/* The kernel's shortest timer period; and where its few microseconds a sample begin to tell. */
enum { SHORTEST_PERIOD_US = 10, DISTURBING_PERIOD_US = 50 };

/* A sample: ids, time, then the group's words. */
enum { SAMPLE_IDS, SAMPLE_TIME, SAMPLE_GROUP };

/* A thread has a counter, and so a stream of samples, on each CPU. */
struct sampled {
	uint64_t *last; /* in the shape of a snapshot */
	struct scaled_count *sum;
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

static int parse_trigger(const char *text, struct selection *selection, struct trigger *trigger)
{
	const char *colon = strchr(text, ':');

	trigger->index = NO_INDEX;
	if (colon) {
		TRY(parse_period(arena_strndup(selection->arena, text, (size_t)(colon - text)),
		                 &trigger->period));
		TRY(selection_add(selection, colon + 1, &trigger->index));
		trigger->event = selection->events[trigger->index];
	} else {
		TRY(parse_duration(text, 0, &trigger->period));
		TRY(catalog_resolve(selection->catalog, "task-clock", &trigger->event));
	}
	if (trigger->event.encoding_count && encoding_is_clock(trigger->event.encodings) &&
	    trigger->period < SHORTEST_PERIOD_US * NS_PER_US)
		return FAIL(EINVAL, "the kernel's shortest period is %dus", SHORTEST_PERIOD_US);
	return 0;
}

int trigger_parse(const char *text, struct selection *selection, struct trigger *trigger)
{
	const int outcome = parse_trigger(text, selection, trigger);

	return outcome < 0 ? FAIL(-outcome, "--every %s: %s", text, error_message()) : 0;
}

void trigger_prepare(const struct trigger *trigger, const struct plan *plan,
                     struct perf_event_attr *attr)
{
	const struct perf_event_attr counted =
		member_attr(plan, &(struct member){.event = trigger->index,
	                                           .encoding = trigger->event.encodings});

	attr->exclude_user = counted.exclude_user;
	attr->exclude_kernel = counted.exclude_kernel;
	attr->exclude_hv = counted.exclude_hv;
	attr->sample_period = trigger->period;
	attr->sample_type |= PERF_SAMPLE_READ;
}

/* 0, or the kernel's error. */
static int try_sampling(const struct trigger *trigger, const struct plan *plan, bool inherit)
{
	struct perf_event_attr attr = encoding_attr(trigger->event.encodings, MODE_USER);

	rings_prepare(&attr);
	trigger_prepare(trigger, plan, &attr);
	attr.disabled = 1;
	attr.inherit = inherit;
	return probe_attr(&attr, 0, -1, 0);
}

static bool has_sampler(const struct counter_group *group)
{
	return group->members[0].samples || (group->member_count > 1 && group->members[1].samples);
}

int trigger_check(const struct trigger *trigger, const struct plan *plan, bool inherit)
{
	const char *name = trigger->event.name;

	if (trigger->index != NO_INDEX && plan->access[trigger->index].status != STATUS_EXACT)
		return FAIL(EINVAL, "--every cannot count %s: %s", name,
		            plan->access[trigger->index].reason);
	for (size_t i = 0; i < trigger->event.encoding_count; i++)
		if (trigger->event.encodings[i].term)
			return FAIL(EINVAL,
			            "--every cannot sample on %s, which is a sum of counters",
			            name);
	for (size_t i = 0; i < plan->group_count; i++)
		if (plan->groups[i].set != plan->groups[0].set || !has_sampler(&plan->groups[i]) ||
		    plan->groups[i].pmu->kind == PMU_SHARED)
			return FAIL(
				EINVAL,
				"--every needs events that fit the core's counters all at "
				"once, and none of a whole socket: ask for fewer, or use -sample");

	const int error = try_sampling(trigger, plan, false);

	if (is_denial(error))
		return FAIL(error, "--every needs counters: %s",
		            explain_denial(plan->selection->arena, error, NEED_USER_MODE));
	if (error)
		return FAIL(error, "--every: this machine can count %s but not sample on it", name);
	if (inherit && try_sampling(trigger, plan, true))
		return FAIL(EINVAL, "--every can follow threads and children from Linux 6.12 on: "
		                    "add -i to count the main thread alone, or use -sample");
	return 0;
}

static struct sampled *sampled_of(const struct every *every, struct task *task)
{
	if (!task->extra) {
		struct sampled *sampled = task->extra =
			ARENA_NEW(&task->scratch, struct sampled, 1);

		sampled->last = ARENA_NEW(&task->scratch, uint64_t, every->tasks->counters->words);
		sampled->sum = ARENA_NEW(&task->scratch, struct scaled_count,
		                         every->plan->selection->event_count);
	}
	return task->extra;
}

static void add_interval(struct every *every, const struct task *task,
                         const struct scaled_count *counts, uint64_t time_ns, uint64_t cpu_ns)
{
	tally_add(every->tally,
	          &(struct reading){.end_ns = time_ns - MIN(time_ns, *every->begin_ns),
	                            .duration_ns = cpu_ns,
	                            .thread = task->id,
	                            .counts = counts});
}

static void on_sample(void *context, size_t group, uint32_t type, const uint64_t *record,
                      uint64_t time_ns)
{
	struct every *every = context;
	const struct open_group *open = &every->tasks->counters->groups[group];
	const uint64_t period = every->trigger->period;
	pid_t ids[2];

	/* An exiting thread's group is taken apart while its sampler may still fire. */
	if (type != PERF_RECORD_SAMPLE || record[SAMPLE_GROUP + WORD_COUNT] != open->member_count)
		return;
	memcpy(ids, record + SAMPLE_IDS, sizeof ids);

	struct task *task = tasks_find(every->tasks, ids[1]);
	struct sampled *sampled = sampled_of(every, task);
	uint64_t *last = sampled->last + open->offset;

	for (size_t i = 0; i < open->words; i++) {
		every->difference[i] = MAX(record[SAMPLE_GROUP + i], last[i]) - last[i];
		last[i] += every->difference[i];
	}

	const struct scaled_count *counts =
		scaler_measure(every->scalers[group], every->difference);
	/* The sampler leads, or follows a leader that the hardware needs. */
	const uint64_t periods =
		(every->difference[WORD_VALUES + !open->members->samples] + period / 2) / period;

	counts_add(sampled->sum, counts, every->plan->selection->event_count);
	every->samples++;
	every->missed += MAX(periods, 1) - 1;
	every->sampled_ns += every->difference[WORD_RUNNING];
	add_interval(every, task, counts, time_ns, every->difference[WORD_RUNNING]);
}

/* What a thread did after its last sample is one more interval. */
static void on_done(void *context, struct task *task, uint64_t time_ns)
{
	struct every *every = context;
	const size_t count = every->plan->selection->event_count;
	const struct scaled_count *sum = sampled_of(every, task)->sum;
	uint64_t cpu_ns = 0;

	if (!task->counts) {
		counts_add(sampled_of(every, task->root)->sum, sum, count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		struct scaled_count *tail = &every->tail[i];

		*tail = task->counts[i];
		tail->value -= MIN(sum[i].value, tail->value);
		tail->running_ns -= MIN(sum[i].running_ns, tail->running_ns);
		cpu_ns = MAX(cpu_ns, tail->running_ns + tail->lost_ns);
	}
	if (cpu_ns || !every->samples)
		add_interval(every, task, every->tail, time_ns, cpu_ns);
}

/* A sample holds one group, on one CPU, where its enabled time says nothing. */
static struct scaler *scaler_for_samples(struct arena *arena, const struct counters *counters,
                                         struct open_group alone)
{
	alone.offset = 0;
	alone.clock = NO_INDEX;
	return scaler_make(arena,
	                   &(struct counters){.plan = counters->plan,
	                                      .groups = &alone,
	                                      .group_count = 1,
	                                      .words = alone.words},
	                   NULL);
}

int every_open(struct every *every, struct rings *rings)
{
	struct tasks *tasks = every->tasks;
	const struct counters *counters = tasks->counters;

	tasks->on_done = on_done;
	tasks->context = every;
	every->scalers = ARENA_NEW(tasks->arena, struct scaler *, counters->group_count);
	every->difference = ARENA_NEW(tasks->arena, uint64_t, counters->words);
	every->tail =
		ARENA_NEW(tasks->arena, struct scaled_count, every->plan->selection->event_count);
	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];

		if (!open->group)
			continue;
		every->scalers[i] = scaler_for_samples(tasks->arena, counters, *open);
		TRY(rings_add(rings, &(struct ring_use){open->reader, on_sample, every, i}));
	}
	return 0;
}

static void explain_missed(const struct every *every, const struct rings *rings,
                           struct result *result)
{
	if (rings->overflowed)
		RESULT_NOTE(result, "records were lost to a full buffer; their work is in later "
		                    "intervals. A longer period avoids that");
	if (every->missed <= rings->lost || rings->throttled ||
	    !encoding_is_clock(every->trigger->event.encodings))
		return;
	if (every->plan->user_only)
		RESULT_NOTE(
			result,
			"ticks that land in the kernel are missed and join the next interval: %s",
			explain_denial(result->arena, EACCES, NEED_KERNEL_MODE));
	else if (every->missed - rings->lost > every->samples / 100)
		RESULT_NOTE(
			result,
			"ticks are missed, and join the next interval, when the timer comes late, "
			"as while a virtual machine's host takes the CPU away");
}

static void explain_leftovers(const struct tasks *tasks, struct result *result)
{
	for (size_t i = 0; i < tasks->root_count; i++)
		if (tasks->all[i]->holds_others)
			RESULT_NOTE(result,
			            "what some threads did after their last sample is in their "
			            "ancestor's last interval: they still ran at the end, or the "
			            "kernel does not report exits (Linux 6.19 does)");
}

void every_finish(const struct every *every, const struct rings *rings, struct result *result)
{
	const uint64_t mean_ns = every->sampled_ns / MAX(every->samples + every->missed, 1);

	result->sampling.missed = every->missed;
	explain_missed(every, rings, result);
	explain_leftovers(every->tasks, result);
	if (every->samples && mean_ns < DISTURBING_PERIOD_US * NS_PER_US)
		RESULT_NOTE(result,
		            "a sample every %.1f us of CPU time seriously disturbs the command, "
		            "as each takes microseconds; use a longer period",
		            (double)mean_ns / NS_PER_US);
	if (rings->throttled)
		audit_incomplete(
			result,
			"the kernel throttled the sampling, which can stop the counters too: use a "
			"longer period, or raise kernel.perf_event_max_sample_rate");
}
