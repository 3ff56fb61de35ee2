#include "collect/profile/profiler.h"

#include "base/error.h"
#include "collect/profile/samplers.h"
#include "collect/profile/thread_times.h"
#include "counter/access.h"
#include "sys/clock.h"

enum {
	QUEUE_BYTES = 64 << 20,
	/* The ticks start short, since much is decided in the first few. */
	FIRST_TICK_NS = 12500000,
	TICK_NS = 100000000,
	TASK_WAKEUP_BYTES = 1024, /* so that short tasks and files are seen soon */
};

/* Shares from which a note is worth reading. */
#define NOTABLE_TRUNCATED 0.05
#define NOTABLE_UNSAMPLED 0.1
#define NOTABLE_BLOCKED 0.25
#define NOTABLE_LOSS 0.01
/* A few samples fall into exec, before the program has a stack. */
#define TRUNCATED_BY_EXEC 10

struct profiler {
	struct collector collector;
	struct kallsyms *kallsyms;
	struct samplers samplers;
	long rate_limit; /* the kernel's, at the start */
	bool has_started, ended_full;
	uint64_t tick_ns;
	/* The time counted before the counters were last switched on, and when that was. */
	uint64_t counted_ns, on_since_ns;
	uint64_t received, dropped;
	bool *is_throttled; /* for each event */

	struct record_queue queue;
	struct stack_samples stacks; /* the queue's thread owns it while that runs */
};

int profiler_select_clock(struct selection *selection)
{
	size_t index = find_clock(selection);

	return index == NO_INDEX ? selection_add(selection, "task-clock", &index) : 0;
}

static void adjust(struct collector *self, const struct scheduled_counter *counter,
                   struct perf_event_attr *attr)
{
	samplers_adjust(&((struct profiler *)self)->samplers, counter, attr);
}

static uint64_t counted_at(const struct profiler *profiler, uint64_t time_ns)
{
	const uint64_t since_ns = profiler->samplers.is_counting ? profiler->on_since_ns : time_ns;

	return profiler->counted_ns + time_ns - MIN(since_ns, time_ns);
}

static void queue_record(void *context, const struct record *record)
{
	struct profiler *profiler = context;

	record_queue_add(&profiler->queue, record, record->header->size,
	                 counted_at(profiler, record->time_ns));
}

static void queue_own_record(struct profiler *profiler, uint32_t type, size_t tag)
{
	const struct {
		struct perf_event_header header;
		uint64_t ids;
	} empty = {{type, 0, sizeof empty}, 0};

	queue_record(profiler, &(struct record){&empty.header, &empty.ids,
	                                        .time_ns = monotonic_ns(), .tag = tag});
}

static void on_sample(struct profiler *profiler, const struct record *record)
{
	const struct sampler *sampler = samplers_find(&profiler->samplers, sample_id(record));
	struct record owned = *record;

	if (!sampler || !samplers_accept(&profiler->samplers, sampler))
		return;
	if (record_queue_bytes(&profiler->queue) >= QUEUE_BYTES) {
		profiler->dropped += !sampler->at_switch;
		return;
	}
	profiler->received += !sampler->at_switch;
	owned.owner = sampler;
	record_queue_add(&profiler->queue, &owned, sample_used_size(sampler, record),
	                 counted_at(profiler, record->time_ns));
}

/* Since Linux 6.16, throttling stops a whole group, and the record names only its leader. */
static void on_throttle(struct profiler *profiler, const struct sampler *sampler)
{
	if (!sampler || sampler->is_standby)
		return;
	if (sampler->event != NO_INDEX)
		profiler->is_throttled[sampler->event] = true;
	if (!sampler->group || linux_is_before("6.16"))
		return;
	for (size_t i = 0; i < sampler->group->member_count; i++)
		if (sampler->group->members[i]->event != NO_INDEX)
			profiler->is_throttled[sampler->group->members[i]->event] = true;
}

static void on_record(void *context, const struct record *record)
{
	struct profiler *profiler = context;
	struct samplers *samplers = &profiler->samplers;

	if (record->type == PERF_RECORD_THROTTLE) {
		on_throttle(profiler, samplers_find(samplers, record->words[1]));
	} else if (record->type == PERF_RECORD_SAMPLE) {
		on_sample(profiler, record);
	} else if (record->owner == &samplers->records->task_rings) {
		samplers->exits += record->type == PERF_RECORD_EXIT;
		queue_record(profiler, record);
	}
}

static void adapt(struct profiler *profiler, bool is_tick)
{
	const uint64_t gap_ns = samplers_clock_gap_ns(&profiler->samplers);

	samplers_adapt(&profiler->samplers, is_tick);
	if (samplers_clock_gap_ns(&profiler->samplers) != gap_ns)
		queue_own_record(profiler, RECORD_CLOCK_PERIOD,
		                 samplers_clock_gap_ns(&profiler->samplers));
	if (is_tick && !profiler->stacks.on_cpus)
		queue_own_record(profiler, RECORD_READ_BLOCKED_STACKS, 0);
	if (profiler->samplers.is_counting || is_tick)
		record_queue_release(&profiler->queue);
}

static void on_drained(void *profiler)
{
	adapt(profiler, false);
}

/* The ticks also let files be read before they are deleted. */
static void on_tick(struct collector *self)
{
	struct profiler *profiler = (struct profiler *)self;

	records_drain(profiler->samplers.records, false);
	adapt(profiler, true);
	profiler->tick_ns = MIN(2 * profiler->tick_ns, TICK_NS);
	timer_set(self->fd, monotonic_ns() + profiler->tick_ns, 0);
}

static int open_profiler(struct collector *self)
{
	struct profiler *profiler = (struct profiler *)self;
	const struct pass *pass = self->pass;
	struct thread_states *threads = &profiler->stacks.threads;

	stack_samples_init(&profiler->stacks, pass->result->event_count, profiler->kallsyms);
	threads->follows_forks = profiler->samplers.records->follows_descendants ||
	                         pass->target->kind == TARGET_CPUS;
	threads->keeps_all = pass->tasks;
	threads->cpu_count = profiler->samplers.records->cpus->count;
	threads->clock_period_ns = profiler->samplers.clock_period_ns;
	TRY(self->fd = timer_open());
	timer_set(self->fd, monotonic_ns() + profiler->tick_ns, 0);
	TRY(samplers_open(&profiler->samplers));
	stack_samples_attach(&profiler->stacks, pass->target, &pass->sites);
	if (pass->target->kind == TARGET_TASKS) {
		queue_own_record(profiler, RECORD_READ_BLOCKED_STACKS, 0);
		record_queue_release(&profiler->queue);
	}
	return 0;
}

/* The stream has just been drained if the counters go on. */
static void on_switch(struct collector *self, bool on)
{
	struct profiler *profiler = (struct profiler *)self;
	const uint64_t now_ns = monotonic_ns();

	if (!on) {
		records_drain(profiler->samplers.records, false);
		profiler->ended_full = profiler->samplers.samples.losses.was_full;
	}
	profiler->counted_ns = counted_at(profiler, now_ns);
	profiler->on_since_ns = now_ns;
	samplers_switch(&profiler->samplers, on,
	                on && !profiler->has_started && self->pass->sites.from_exec);
}

static void start(struct collector *self, uint64_t start_ns)
{
	(void)start_ns;
	((struct profiler *)self)->has_started = true;
}

/* PERF_RECORD_LOST comes with the next record, so a ring that ends full has an unknown loss. */
static double lost_share(const struct profiler *profiler)
{
	const struct ring_losses *losses = &profiler->samplers.samples.losses;
	const double lost = (double)(losses->lost + profiler->dropped);

	return profiler->ended_full ? 1 : lost / fmax(lost + (double)profiler->received, 1);
}

static const struct event_sampling *describe_events(const struct profiler *profiler)
{
	const struct samplers *samplers = &profiler->samplers;
	const struct pass *pass = samplers->pass;
	/* All of these may have been the clock's, however many samples other events have. */
	const uint64_t lost = samplers->samples.losses.lost + profiler->dropped;
	struct event_sampling *events = samplers_describe(samplers);

	for (size_t i = 0; i < pass->result->event_count; i++) {
		const struct column *column = &pass->result->columns[i];

		events[i].lost_share = i == samplers->switch_event ? 0 : lost_share(profiler);
		/*
		 * A clock counts kernel mode even where it cannot sample it. But the standby's
		 * timer is so fast that it skips periods when it is late, so then any unsampled
		 * time may be missed work.
		 */
		if (pass->plan->user_only && column->kernel && !samplers->standbys[i].has_been_on)
			events[i].most_missed = (double)(profiler->stacks.threads.tails_ns +
			                                 lost * samplers->clock_period_ns);
		if (!profiler->is_throttled[i])
			continue;
		events[i].most_missed = NAN;
		/* A throttled copy leaves the total whole, but has no samples for a part of it. */
		if (pass->tasks)
			events[i].scale = 1;
		else
			pass->result->total->cells[i].flaws |= FLAW_PARTIAL;
		NOTE(pass->result, NOTE_EVENT_THROTTLED, .subject = column->name);
	}
	return events;
}

/* Why an event has too few samples, if no other note says so. */
static const char *cause_of_missed(const struct profiler *profiler,
                                   const struct event_sampling *sampling, size_t event)
{
	const struct samplers *samplers = &profiler->samplers;
	const struct result *result = samplers->pass->result;

	if (event == samplers->switch_event || profiler->is_throttled[event] ||
	    sampling->lost_share > NOTABLE_LOSS)
		return NULL;
	/* Haswell counts at least 32 more after each switch, and the kernel skips that sample. */
	if (samplers->standbys[event].is_rare && samplers->standbys[event].fds.count)
		return "it is too rare to sample between switches of threads; leave a CPU free";
	if (samplers->standbys[event].is_rare)
		return "it is too rare for the kernel to adapt a period to it; ask for fewer "
		       "events, so that it gets a counter with a fixed period";
	if (event != first_profiled_event(result))
		return NULL;
	return profiler->stacks.threads.ended > 2
	               ? "its tasks were too short for the period of the samples; raise -F"
	               : "the run was too short for the period of the samples; raise -F";
}

static void note_event(const struct profiler *profiler, const struct event_sampling *sampling,
                       size_t event)
{
	struct result *result = profiler->collector.pass->result;
	const char *name = result->columns[event].name,
		   *cause = cause_of_missed(profiler, sampling, event);
	const double total = (double)result->total->cells[event].value;
	const double missed = result->profile->events[event].missed;

	if (result->columns[event].unasked || isnan(total))
		return;
	if (!sampling->is_sampled)
		NOTE(result, NOTE_NOT_SAMPLED, .subject = name);
	if (profile_unsampled(result->profile, event) - missed > NOTABLE_UNSAMPLED * total)
		NOTE(result, NOTE_KERNEL_NOT_SAMPLED, .subject = name,
		     .cause = explain_denial(result->arena, EACCES, NEED_KERNEL_MODE));
	if (missed > NOTABLE_UNSAMPLED * total && cause)
		NOTE(result, NOTE_MUCH_MISSED, .subject = name, .cause = cause);
}

static void add_notes(const struct profiler *profiler, const struct event_sampling *events)
{
	const struct samplers *samplers = &profiler->samplers;
	const struct stack_samples *stacks = &profiler->stacks;
	struct result *result = samplers->pass->result;
	const long limit = sample_rate_limit();

	for (size_t i = 0; i < result->event_count; i++)
		note_event(profiler, &events[i], i);
	if (result->profile->user_only &&
	    profile_unsampled(result->profile, blocked_index(result)) >
	            NOTABLE_BLOCKED * (double)MAX(stacks->threads.times.ns[THREAD_RUNNING],
	                                          stacks->threads.times.ns[THREAD_BLOCKED]))
		NOTE(result, NOTE_NO_BLOCKED_STACKS,
		     .cause = explain_denial(result->arena, EACCES, NEED_KERNEL_MODE));
	if (samplers->switch_records && samplers->switch_records->cause)
		NOTE(result, NOTE_SWITCH_RECORDS_PAUSED, .cause = samplers->switch_records->cause);
	else if (samplers->has_paused)
		NOTE(result, NOTE_SWITCH_STACKS_PAUSED);
	if (lost_share(profiler) > NOTABLE_LOSS)
		NOTE(result, NOTE_PROFILE_SAMPLES_LOST);
	if (result->profile->lost_switches)
		NOTE(result, NOTE_PROFILE_RECORDS_LOST);
	if ((double)stacks->truncated >
	    NOTABLE_TRUNCATED * (double)stacks->samples + TRUNCATED_BY_EXEC)
		NOTE(result, NOTE_STACKS_TRUNCATED);
	if (limit > 0 && limit < profiler->rate_limit)
		NOTE(result, NOTE_SAMPLE_LIMIT_FELL,
		     .figures = {(double)limit, (double)profiler->rate_limit});
}

static void finish(struct collector *self)
{
	struct profiler *profiler = (struct profiler *)self;
	struct stack_samples *stacks = &profiler->stacks;
	const struct pass *pass = self->pass;
	struct result *result = pass->result;
	const size_t switch_event = profiler->samplers.switch_event;
	const struct switch_records *switches = profiler->samplers.switch_records;

	records_drain(profiler->samplers.records, true);
	record_queue_finish(&profiler->queue);
	result->profile = profile_make(result);
	result->profile->rate_hz = profiler->samplers.rate_hz;
	result->profile->user_only = pass->plan->user_only;
	if (!pass->begin_ns)
		return;
	thread_states_end(&stacks->threads, profiler->counted_ns);
	result->profile->lost_switches = (switches && switches->rings.losses.overflowed) ||
	                                 profiler->samplers.records->task_rings.losses.overflowed;
	if (!stacks->on_cpus)
		thread_times_finish(stacks, profiler->samplers.clock_event, result);

	const struct event_sampling *events = describe_events(profiler);
	const struct named_tree named = address_tree_name(stacks->tree, result, switch_event);

	sample_log_move(&stacks->log, &stacks->threads, named, switch_event, result);
	profile_add_rows(result, named.sums, events);
	add_notes(profiler, events);
}

static void close_profiler(struct collector *self)
{
	struct profiler *profiler = (struct profiler *)self;

	record_queue_finish(&profiler->queue);
	stack_samples_free(&profiler->stacks);
	samplers_close(&profiler->samplers);
	collector_close_fd(self);
}

int profiler_add(struct pass *pass, uint64_t rate_hz, struct kallsyms *kallsyms)
{
	struct records *records = records_of(pass);
	struct switch_records *switches =
		pass->target->kind == TARGET_CPUS ? NULL : switch_records_add(records);
	struct profiler *profiler = collector_add(pass, sizeof *profiler,
	                                          (struct collector){.adjust = adjust,
	                                                             .open = open_profiler,
	                                                             .on_switch = on_switch,
	                                                             .start = start,
	                                                             .ready = on_tick,
	                                                             .finish = finish,
	                                                             .close = close_profiler});

	profiler->samplers = (struct samplers){
		pass, records, .rate_hz = sample_rate_allowed(pass->result, rate_hz),
		.switch_records = switches};
	if (switches)
		switches->subscriber = (struct subscriber){queue_record, .context = profiler};
	profiler->kallsyms = kallsyms;
	profiler->rate_limit = sample_rate_limit();
	profiler->tick_ns = FIRST_TICK_NS;
	profiler->is_throttled = ARENA_NEW(pass->arena, bool, pass->result->event_count);
	record_queue_init(&profiler->queue, stack_samples_consume, &profiler->stacks);
	if (pass->plan->denied)
		return FAIL(pass->plan->denied, "--profile needs counters: %s",
		            explain_denial(pass->arena, pass->plan->denied, NEED_USER_MODE));
	records->wants_mappings = true;
	records->wakeup_bytes = records->wakeup_bytes ?: TASK_WAKEUP_BYTES;
	records_subscribe(records, (struct subscriber){on_record, on_drained, profiler});
	return samplers_prepare(&profiler->samplers);
}
