#include "collect/profile/switch_records.h"

#include <stdlib.h>

#include "collect/profile/thread_states.h"
#include "counter/attr.h"
#include "sys/clock.h"
#include "sys/files.h"

enum {
	/* The limits below are for one window. */
	WINDOW_NS = 100000000,
	MOST_SWITCHES = 1000,
	/* Reading is only cheaper than the records if each thread switches often. */
	SWITCHES_PER_THREAD = 50,
	/* Other programs pay for the records of whole CPUs too, and fill the rings. */
	MOST_FOREIGN_SWITCHES = 10000,
	/* A thread's time after its last reading is a guess, so many exits need the records. */
	MOST_EXITS = 8,
	/* The time between readings grows with their cost. */
	READING_NS = 4000000,
	READING_NS_PER_THREAD = 400000,
};

static int open_events(struct switch_records *all)
{
	const struct cpulist *cpus = all->records->cpus;
	struct perf_event_attr attr = dummy_attr();
	int outcome = 0;

	rings_prepare(&attr);
	attr.context_switch = 1;
	for (size_t i = 0; i < cpus->count && !outcome; i++)
		outcome = records_open_events(all->records, &all->rings, &attr, cpus->ids[i],
		                              all->whole_cpus, &all->fds);
	if (outcome)
		perf_fds_close(&all->fds);
	return outcome;
}

static void follow(struct switch_records *all, pid_t thread)
{
	number_map_put(&all->living, (uint32_t)thread, all);
}

static int open_switch_records(struct collector *self)
{
	struct switch_records *all = (struct switch_records *)self;
	const struct pass *pass = self->pass;

	for (size_t i = 0; i < pass->sites.pid_count; i++)
		follow(all, pass->sites.pids[i]);
	TRY(self->fd = timer_open());
	all->whole_cpus = pass->target->kind == TARGET_COMMAND;
	if (all->whole_cpus && !open_events(all))
		return 0;
	all->whole_cpus = false;
	return open_events(all);
}

static uint64_t labelled(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* schedstat holds the nanoseconds of running, and then those of waiting for a CPU. */
static void read_thread(struct switch_records *all, pid_t thread, bool is_last)
{
	SCRATCH_ARENA(scratch);
	char *times = sys_read(&scratch, LIVE_ROOT, "/proc/%d/task/%d/schedstat", thread, thread);
	const char *status =
		sys_read(&scratch, LIVE_ROOT, "/proc/%d/task/%d/status", thread, thread);
	struct {
		struct perf_event_header header;
		struct task_ids ids;
		struct thread_reading reading;
	} made = {{RECORD_THREAD_READING, 0, sizeof made}, {0, thread}, {.is_last = is_last}};

	if (!times || !status || strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX"))
		return;
	made.reading.running_ns = strtoull(times, &times, 10);
	made.reading.runnable_ns = strtoull(times, NULL, 10);
	made.reading.blocks = labelled(status, "\nvoluntary_ctxt_switches:");
	made.reading.is_blocked = !strstr(status, "\nState:\tR");
	made.reading.switches =
		made.reading.blocks + labelled(status, "\nnonvoluntary_ctxt_switches:");
	all->read_switches += made.reading.switches;

	struct record record = record_decode(&made.header);

	record.time_ns = monotonic_ns();
	all->subscriber.on_record(all->subscriber.context, &record);
}

/* The records that were written so far must reach the subscriber first. */
static void read_threads(struct switch_records *all, bool is_last)
{
	records_drain(all->records, false);
	all->read_switches = 0;
	for (size_t i = 0; i < all->living.capacity; i++)
		if (all->living.entries[i].value)
			read_thread(all, (pid_t)all->living.entries[i].key, is_last);
}

static void start_window(struct switch_records *all, uint64_t time_ns)
{
	all->window_ns = time_ns;
	all->switches = all->foreign_switches = 0;
	all->exits /= 2; /* so that a stream of short tasks allows no pause at all */
}

static bool window_is_over(const struct switch_records *all, uint64_t time_ns)
{
	return time_ns > all->window_ns + WINDOW_NS;
}

static uint64_t most_switches(const struct switch_records *all)
{
	return MOST_SWITCHES + SWITCHES_PER_THREAD * all->living.count;
}

static bool should_pause(const struct switch_records *all)
{
	return all->is_counting && !all->is_paused && !all->cannot_pause &&
	       all->exits <= MOST_EXITS &&
	       (all->switches > most_switches(all) ||
	        all->foreign_switches > MOST_FOREIGN_SWITCHES);
}

static void pause_records(struct switch_records *all)
{
	all->cannot_pause = sys_read_labelled(0, " ", LIVE_ROOT, "/proc/self/schedstat") <= 0;
	if (all->cannot_pause)
		return;
	all->is_paused = true;
	all->cause = all->switches > most_switches(all) ? "threads" : all->cause ?: "other programs";
	if (all->whole_cpus)
		perf_fds_close(&all->fds);
	perf_fds_switch(&all->fds, false);
	read_threads(all, false);
	start_window(all, monotonic_ns());
}

/* The records begin before the last reading, so that no change of state falls between the two. */
static void resume_records(struct switch_records *all)
{
	if (all->whole_cpus && open_events(all))
		return;
	perf_fds_switch(&all->fds, true);
	read_threads(all, true);
	all->is_paused = false;
}

static void read_in_pause(struct switch_records *all)
{
	const uint64_t before = all->read_switches, now_ns = monotonic_ns();

	read_threads(all, false);
	all->switches += all->read_switches - MIN(before, all->read_switches);

	const bool is_over = window_is_over(all, now_ns);

	if (all->exits > MOST_EXITS || (is_over && all->switches < most_switches(all) / 2))
		resume_records(all);
	if (is_over)
		start_window(all, now_ns);
}

static void on_timer(struct collector *self)
{
	struct switch_records *all = (struct switch_records *)self;

	if (all->is_paused)
		read_in_pause(all);
	else if (should_pause(all))
		pause_records(all);

	const uint64_t gap_ns = READING_NS + READING_NS_PER_THREAD * all->living.count;

	timer_set(self->fd, all->is_paused ? monotonic_ns() + gap_ns : 0, 0);
}

static void on_record(void *context, const struct record *record)
{
	struct switch_records *all = context;
	const bool is_out = record->header->misc & PERF_RECORD_MISC_SWITCH_OUT;
	const pid_t thread = record->task.thread;
	const bool is_followed = number_map_get(&all->living, (uint32_t)thread);

	if (!all->is_paused && window_is_over(all, record->time_ns))
		start_window(all, record->time_ns);
	if (record->owner == &all->rings) {
		*(is_followed ? &all->switches : &all->foreign_switches) += is_out;
		if (is_followed)
			all->subscriber.on_record(all->subscriber.context, record);
	} else if (record->type == PERF_RECORD_EXIT) {
		number_map_remove(&all->living, (uint32_t)thread);
		all->exits++;
	} else if (record->is_exec ||
	           (record->type == PERF_RECORD_FORK && all->records->follows_descendants)) {
		follow(all, thread);
	}
}

/* A pause drains the rings itself, so it cannot begin inside a drain. */
static void on_drained(void *context)
{
	const struct switch_records *all = context;

	if (should_pause(all))
		timer_set(all->collector.fd, 1, 0);
}

/* The readings would include the time that is not counted. */
static void on_switch(struct collector *self, bool on)
{
	struct switch_records *all = (struct switch_records *)self;

	all->is_counting = on;
	if (!on && all->is_paused)
		resume_records(all);
}

static void close_switch_records(struct collector *self)
{
	struct switch_records *all = (struct switch_records *)self;

	perf_fds_close(&all->fds);
	number_map_free(&all->living);
	collector_close_fd(self);
}

struct switch_records *switch_records_add(struct records *records)
{
	struct switch_records *all =
		collector_add(records->collector.pass, sizeof *all,
	                      (struct collector){.open = open_switch_records,
	                                         .on_switch = on_switch,
	                                         .ready = on_timer,
	                                         .close = close_switch_records});

	all->records = records;
	records_subscribe(records, (struct subscriber){on_record, on_drained, all});
	return all;
}
