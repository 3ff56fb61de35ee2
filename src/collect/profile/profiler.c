#include "collect/profile/profiler.h"

#include <sys/epoll.h>

#include "base/error.h"
#include "collect/profile/sample_periods.h"
#include "collect/profile/stack_samples.h"
#include "collect/tasks/cpu_rings.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "sys/clock.h"
#include "sys/perf.h"

enum {
	/* The sizes of the rings of samples, in bytes. */
	LARGEST_RING = 4 << 20,
	SMALLEST_RING = 32 << 10,
	ALL_RINGS = 128 << 20,
	FEWEST_SAMPLES_IN_RING = 16,
	TASK_RING_SHARE = 16, /* a ring of tasks' records is this many times smaller */
	QUEUE_BYTES = 64 << 20,
	TICK_NS = 100000000,
	/* Stacks at switches pause if a tick has more, and for longer if they filled a ring. */
	SWITCH_STACKS_PER_TICK = 1000,
	LONG_PAUSE_TICKS = 5,
};

/* From this share of the stacks on, a note says that some are cut short. */
#define NOTABLE_TRUNCATED 0.05
/* A few samples fall into exec, before the program has a stack. */
#define TRUNCATED_BY_EXEC 10

struct descriptors {
	int *items;
	size_t count;
};

struct profiler {
	struct collector collector;
	uint64_t rate_hz;
	struct kallsyms *kallsyms;
	struct sample_period *periods; /* for each counter of the schedule */
	size_t switch_event; /* the column that the samples at switches fill, or NO_INDEX */

	/* Mappings, forks and switches have rings that a burst of samples cannot fill. */
	struct cpu_rings samples, tasks;
	struct descriptors task_events, switch_samplers;
	uint32_t most_stack; /* small rings take less of it with each sample */
	int timer_fd;
	bool has_started, is_counting;
	unsigned paused_ticks; /* until stacks are taken at switches again */
	uint64_t received, dropped, at_switches, at_switches_before_tick;

	struct record_queue queue;
	struct stack_samples stacks; /* the queue's thread owns it while that runs */
};

int profiler_select_clock(struct selection *selection)
{
	size_t index = find_clock(selection);

	return index == NO_INDEX ? selection_add(selection, "task-clock", &index) : 0;
}

static bool follows_threads(const struct pass *pass)
{
	return pass->target->kind != TARGET_CPUS;
}

static bool takes_switch_stacks(const struct pass *pass)
{
	return follows_threads(pass) && !pass->plan->user_only;
}

/* Two samplers of one software event can get each other's ids, so this column has none. */
static size_t find_switch_event(const struct pass *pass)
{
	const struct plan *plan = pass->plan;

	for (size_t i = 0; takes_switch_stacks(pass) && i < plan->asked_count; i++)
		if (plan->access[i].status == STATUS_EXACT && plan->access[i].modes & MODE_KERNEL &&
		    encoding_is_software(plan->selection->events[i].encodings,
		                         PERF_COUNT_SW_CONTEXT_SWITCHES))
			return i;
	return NO_INDEX;
}

static struct sample_period period_of(const struct profiler *profiler,
                                      const struct scheduled_counter *counter)
{
	return profiler
	        ->periods[counter - schedule_counters(profiler->collector.pass->plan->schedule)];
}

static void adjust(struct collector *self, const struct scheduled_counter *counter,
                   struct perf_event_attr *attr)
{
	const struct profiler *profiler = (struct profiler *)self;

	rings_prepare(attr);
	if (counter)
		sample_period_apply(period_of(profiler, counter), attr);
	attr->sample_stack_user = MIN(attr->sample_stack_user, profiler->most_stack);
}

static bool has_room(const struct profiler *profiler)
{
	return record_queue_bytes(&profiler->queue) < QUEUE_BYTES;
}

static void on_sample(void *context, size_t tag, uint32_t type, const uint64_t *words,
                      uint64_t time_ns)
{
	struct profiler *profiler = context;

	(void)tag;
	if (type != PERF_RECORD_SAMPLE)
		return;
	if (!has_room(profiler)) {
		profiler->dropped++;
		return;
	}
	const struct sampler *sampler = stack_samples_queue(&profiler->stacks, &profiler->queue,
	                                                    (const void *)(words - 1), time_ns);

	profiler->received++;
	profiler->at_switches += sampler && sampler->at_switch;
}

static void on_task_record(void *context, size_t tag, uint32_t type, const uint64_t *words,
                           uint64_t time_ns)
{
	const struct perf_event_header *header = (const void *)(words - 1);

	(void)tag;
	(void)type;
	record_queue_add(&((struct profiler *)context)->queue, header,
	                 header->size - sizeof *header, time_ns);
}

static int keep(struct pass *pass, struct descriptors *list, int fd)
{
	if (fd >= 0)
		*ARENA_PUSH(pass->arena, list->items, list->count) = fd;
	return fd;
}

static int explain_failure(int error)
{
	return FAIL(error, "--profile cannot open its events: %s%s", strerror(error),
	            error == EMFILE ? "; raise ulimit -n" : "");
}

static int open_rings_of(struct profiler *profiler, size_t bytes)
{
	const struct pass *pass = profiler->collector.pass;
	const struct cpulist *cpus = &pass->target->cpus;

	cpu_rings_close(&profiler->tasks);
	cpu_rings_close(&profiler->samples);
	profiler->most_stack = (uint32_t)(bytes / FEWEST_SAMPLES_IN_RING);
	TRY(cpu_rings_open(&profiler->tasks, pass->arena, cpus, bytes / TASK_RING_SHARE,
	                   (struct ring_use){.handler = on_task_record, .context = profiler}));
	return cpu_rings_open(&profiler->samples, pass->arena, cpus, bytes,
	                      (struct ring_use){.handler = on_sample, .context = profiler});
}

/* The user's other processes share the lockable memory, so only trying tells what fits. */
static int open_rings(struct profiler *profiler)
{
	size_t bytes = LARGEST_RING;
	int outcome;

	while (bytes > SMALLEST_RING &&
	       bytes * profiler->collector.pass->target->cpus.count > ALL_RINGS)
		bytes /= 2;
	while ((outcome = open_rings_of(profiler, bytes)) == -ENOMEM && bytes > SMALLEST_RING)
		bytes /= 2;
	return outcome;
}

static int add_sampler(struct profiler *profiler, int fd, int cpu, struct sampler sampler)
{
	const int outcome = perf_id(fd, &sampler.id);

	if (outcome < 0)
		return explain_failure(-outcome);
	stack_samples_add_sampler(&profiler->stacks, sampler);
	return cpu_rings_attach(&profiler->samples, fd, cpu);
}

static int add_counters(struct profiler *profiler)
{
	const struct counters *counters = profiler->collector.pass->counters.first;

	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];

		for (size_t k = 0; k < open->member_count; k++) {
			const struct scheduled_counter *counter = open->members[k];
			const struct sample_period period = period_of(profiler, counter);

			if (takes_samples(period))
				TRY(add_sampler(profiler, open->fds[k], open->cpu,
				                (struct sampler){.event = counter->event,
				                                 .weight = counter->weight,
				                                 .period = period.period}));
		}
	}
	return 0;
}

/* Mappings and threads' states must be known when counting begins, so this runs from the start. */
static int open_task_event(struct profiler *profiler, pid_t thread, int cpu)
{
	struct pass *pass = profiler->collector.pass;
	struct perf_event_attr attr = dummy_attr();

	rings_prepare(&attr);
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.disabled = 1;
	attr.context_switch = follows_threads(pass);
	attr.inherit = follows_threads(pass) && pass->sites.inherit;
	attr.enable_on_exec = pass->target->kind == TARGET_COMMAND;

	const int fd = keep(pass, &profiler->task_events, perf_open(&attr, thread, cpu, -1, 0));

	if (fd < 0)
		return fd == -ESRCH ? 0 : explain_failure(-fd);
	TRY(cpu_rings_attach(&profiler->tasks, fd, cpu));
	if (!attr.enable_on_exec)
		perf_switch(fd, true);
	return 0;
}

static int open_switch_sampler(struct profiler *profiler, pid_t thread, int cpu)
{
	struct pass *pass = profiler->collector.pass;
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
	                               .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
	                               .sample_period = 1,
	                               .disabled = 1,
	                               .inherit = pass->sites.inherit,
	                               .enable_on_exec = pass->sites.from_exec};

	stack_samples_prepare(&attr, true);
	adjust(&profiler->collector, NULL, &attr);

	const int fd = keep(pass, &profiler->switch_samplers, perf_open(&attr, thread, cpu, -1, 0));

	if (fd < 0)
		return fd == -ESRCH ? 0 : explain_failure(-fd);
	return add_sampler(profiler, fd, cpu,
	                   (struct sampler){.event = profiler->switch_event,
	                                    .weight = 1,
	                                    .period = 1,
	                                    .at_switch = true});
}

static int open_own_events(struct profiler *profiler)
{
	const struct pass *pass = profiler->collector.pass;
	const struct sites *sites = &pass->sites;

	for (size_t i = 0; i < (follows_threads(pass) ? sites->pid_count : 1); i++) {
		const pid_t thread = follows_threads(pass) ? sites->pids[i] : -1;

		for (size_t k = 0; k < sites->cpus.count; k++) {
			TRY(open_task_event(profiler, thread, sites->cpus.ids[k]));
			if (takes_switch_stacks(pass))
				TRY(open_switch_sampler(profiler, thread, sites->cpus.ids[k]));
		}
	}
	return 0;
}

/* The ticks let files be read before they are deleted, and end the pauses of stacks at switches. */
static int watch_timer_and_rings(struct profiler *profiler)
{
	const int fds[] = {timer_open(), profiler->tasks.rings.fd, profiler->samples.rings.fd};

	profiler->timer_fd = *fds;
	TRY(profiler->timer_fd);
	timer_set(profiler->timer_fd, monotonic_ns() + TICK_NS, TICK_NS);
	profiler->collector.fd = epoll_create1(EPOLL_CLOEXEC);
	for (size_t i = 0; i < LENGTH(fds); i++)
		if (profiler->collector.fd < 0 ||
		    epoll_ctl(profiler->collector.fd, EPOLL_CTL_ADD, fds[i],
		              &(struct epoll_event){.events = EPOLLIN}))
			return FAIL_ERRNO("cannot watch ring buffers");
	return 0;
}

static int open_profiler(struct collector *self)
{
	struct profiler *profiler = (struct profiler *)self;
	const struct pass *pass = self->pass;

	stack_samples_init(&profiler->stacks, pass->result->event_count, profiler->kallsyms);
	profiler->stacks.threads.follows_forks = follows_threads(pass) && pass->sites.inherit;
	TRY(watch_timer_and_rings(profiler));
	TRY(add_counters(profiler));
	TRY(open_own_events(profiler));
	stack_samples_attach(&profiler->stacks, pass->target, &pass->sites);
	if (pass->target->kind == TARGET_TASKS && takes_switch_stacks(pass))
		for (size_t i = 0; i < pass->sites.pid_count && has_room(profiler); i++)
			stack_samples_queue_blocked(&profiler->queue, pass->sites.pids[i]);
	return 0;
}

static void update_switch_samplers(const struct profiler *profiler)
{
	for (size_t i = 0; i < profiler->switch_samplers.count; i++)
		perf_switch(profiler->switch_samplers.items[i],
		            profiler->is_counting && !profiler->paused_ticks);
}

static void on_switch(struct collector *self, bool on)
{
	struct profiler *profiler = (struct profiler *)self;
	const struct perf_event_header marker = {.type = on ? RECORD_COUNTING_ON
	                                                    : RECORD_COUNTING_OFF};

	profiler->is_counting = on;
	if (profiler->has_started || !self->pass->sites.from_exec)
		update_switch_samplers(profiler);
	record_queue_add(&profiler->queue, &marker, 0, monotonic_ns());
}

static void start(struct collector *self, uint64_t start_ns)
{
	(void)start_ns;
	((struct profiler *)self)->has_started = true;
}

static void pause_switch_samplers(struct profiler *profiler, unsigned ticks)
{
	const bool changes = !profiler->paused_ticks != !ticks;

	profiler->paused_ticks = ticks;
	if (changes)
		update_switch_samplers(profiler);
}

/*
 * The rings are read one after another, so only the records from before the first read are known
 * to be all there. A program that switches very often would be slowed by a stack at each switch.
 */
static void drain(struct collector *self)
{
	struct profiler *profiler = (struct profiler *)self;
	const uint64_t now_ns = monotonic_ns(), lost = profiler->samples.rings.lost;
	const uint64_t received = profiler->received, at_switches = profiler->at_switches;
	uint64_t ticks;

	rings_drain(&profiler->tasks.rings);
	rings_drain_unsorted(&profiler->samples.rings);
	record_queue_release(&profiler->queue, now_ns);
	if (read(profiler->timer_fd, &ticks, sizeof ticks) > 0) {
		profiler->at_switches_before_tick = profiler->at_switches;
		pause_switch_samplers(profiler, profiler->paused_ticks - !!profiler->paused_ticks);
	}
	if (profiler->samples.rings.lost > lost &&
	    2 * (profiler->at_switches - at_switches) > profiler->received - received)
		pause_switch_samplers(profiler, LONG_PAUSE_TICKS);
	else if (profiler->at_switches - profiler->at_switches_before_tick > SWITCH_STACKS_PER_TICK)
		pause_switch_samplers(profiler, MAX(profiler->paused_ticks, 1));
}

static void take_thread_times(const struct profiler *profiler)
{
	const struct pass *pass = profiler->collector.pass;
	const uint64_t *sums_ns = profiler->stacks.threads.sums_ns;
	struct result *result = pass->result;

	for (enum thread_state state = 0; state < THREAD_STATES; state++)
		result->total->resources[RESOURCE_RUNNING_TIME + state].value =
			(double)sums_ns[state] / 1e9;
	result->profile->lost_switches = profiler->tasks.rings.overflowed;
}

static void note_losses(const struct profiler *profiler)
{
	const struct stack_samples *stacks = &profiler->stacks;
	struct result *result = profiler->collector.pass->result;

	if (profiler->samples.rings.overflowed || profiler->dropped)
		NOTE(result, NOTE_PROFILE_SAMPLES_LOST);
	if (profiler->tasks.rings.overflowed)
		NOTE(result, NOTE_PROFILE_RECORDS_LOST);
	if (profiler->samples.rings.throttled)
		sample_periods_throttled(profiler->collector.pass);
	if ((double)stacks->truncated >
	    NOTABLE_TRUNCATED * (double)stacks->samples + TRUNCATED_BY_EXEC)
		NOTE(result, NOTE_STACKS_TRUNCATED);
}

/* PERF_RECORD_LOST comes with the next record, so a ring that ends full has an unknown loss. */
static double lost_share(const struct profiler *profiler, bool ended_full)
{
	const double lost = (double)(profiler->samples.rings.lost + profiler->dropped);

	return ended_full ? 1 : lost / fmax(lost + (double)profiler->received, 1);
}

/* Returns whether a ring of samples was full. */
static bool drain_last(struct profiler *profiler)
{
	struct rings *samples = &profiler->samples.rings;
	const bool overflowed_before = samples->overflowed;

	samples->overflowed = false;
	rings_drain(&profiler->tasks.rings);
	rings_drain_unsorted(samples);
	record_queue_finish(&profiler->queue);

	const bool was_full = samples->overflowed;

	samples->overflowed |= overflowed_before;
	return was_full;
}

static void finish(struct collector *self)
{
	struct profiler *profiler = (struct profiler *)self;
	const struct pass *pass = self->pass;
	struct result *result = pass->result;
	const bool ended_full = drain_last(profiler);

	result->profile = profile_make(result);
	result->profile->rate_hz = profiler->rate_hz;
	result->profile->user_only = pass->plan->user_only;
	if (!pass->begin_ns)
		return;

	const struct function_sums functions = {
		.events = sample_periods_describe(pass, profiler->periods, profiler->switch_event),
		.sums = stack_samples_name(&profiler->stacks, result->profile),
		.lost_share = lost_share(profiler, ended_full),
		.clock_event = find_clock(pass->plan->selection),
		.kernel_denial = pass->plan->user_only
	                                 ? explain_denial(result->arena, EACCES, NEED_KERNEL_MODE)
	                                 : NULL,
		.has_blocked_stacks = takes_switch_stacks(pass),
	};

	if (follows_threads(pass))
		take_thread_times(profiler);
	profile_add_rows(result, &functions);
	note_losses(profiler);
}

static void close_all(const struct descriptors *list)
{
	for (size_t i = 0; i < list->count; i++)
		perf_close(list->items[i]);
}

static void close_profiler(struct collector *self)
{
	struct profiler *profiler = (struct profiler *)self;

	record_queue_finish(&profiler->queue);
	stack_samples_free(&profiler->stacks);
	close_all(&profiler->switch_samplers);
	close_all(&profiler->task_events);
	cpu_rings_close(&profiler->samples);
	cpu_rings_close(&profiler->tasks);
	if (profiler->timer_fd >= 0)
		close(profiler->timer_fd);
	collector_close_fd(self);
}

int profiler_add(struct pass *pass, uint64_t rate_hz, struct kallsyms *kallsyms)
{
	struct profiler *profiler = collector_add(pass, sizeof *profiler,
	                                          (struct collector){.adjust = adjust,
	                                                             .open = open_profiler,
	                                                             .on_switch = on_switch,
	                                                             .start = start,
	                                                             .ready = drain,
	                                                             .finish = finish,
	                                                             .close = close_profiler});

	profiler->rate_hz = sample_rate_allowed(pass->result, rate_hz);
	profiler->kallsyms = kallsyms;
	profiler->switch_event = find_switch_event(pass);
	profiler->periods = sample_periods_choose(pass->arena, pass->plan, profiler->rate_hz,
	                                          profiler->switch_event);
	profiler->samples.rings.fd = profiler->tasks.rings.fd = profiler->timer_fd = -1;
	record_queue_init(&profiler->queue, stack_samples_consume, &profiler->stacks);
	if (pass->plan->denied)
		return FAIL(pass->plan->denied, "--profile needs counters: %s",
		            explain_denial(pass->arena, pass->plan->denied, NEED_USER_MODE));
	return open_rings(profiler);
}
