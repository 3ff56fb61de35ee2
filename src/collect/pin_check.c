/*
 * The collector that finds out whether the command left the CPUs of -C. It compares the time that
 * a dummy event ran anywhere with the time that one ran on each of those CPUs.
 */
#include <string.h>

#include "base/error.h"
#include "collect/collector.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "sys/perf.h"

struct pin_check {
	struct collector collector;
	bool inherit;
	struct cpulist cpus;       /* empty if the list has all CPUs */
	struct perf_fds on_listed; /* for each task, a dummy on each of those CPUs */
	struct perf_fds on_any;    /* for each task, a dummy on any CPU */
	int64_t elsewhere_ns;      /* according to the dummies that have been closed */
};

/* The task may be running, so the dummy on any CPU opens last. */
static int open_on_task(struct pin_check *check, pid_t task, bool from_exec)
{
	struct arena *arena = check->collector.pass->arena;
	struct perf_event_attr attr = dummy_attr();

	if (!check->cpus.count)
		return 0;
	attr.read_format = PERF_FORMAT_TIMES;
	attr.disabled = attr.enable_on_exec = from_exec;
	attr.inherit = check->inherit;
	for (size_t i = 0; i < check->cpus.count; i++)
		TRY(perf_fds_add(arena, &check->on_listed,
		                 perf_open(&attr, task, check->cpus.ids[i], -1, 0)));
	TRY(perf_fds_add(arena, &check->on_any, perf_open(&attr, task, -1, -1, 0)));
	return 0;
}

static int open_dummies(struct collector *self)
{
	struct pin_check *check = (struct pin_check *)self;
	const struct pass *pass = self->pass;
	const struct cpulist cpus = cpulist_sorted(pass->arena, &pass->target->pin);

	if (cpus.count < machine_online(pass->machine)->count)
		check->cpus = cpus;

	const int error = -open_on_task(check, pass->command.pid, true);

	/* After a denial nothing is counted, and so nothing can be in the wrong column. */
	if (error && !is_denial(error))
		return FAIL(error, "cannot open the counters: %s", strerror(error));
	return 0;
}

void pin_check_follow(struct pin_check *check, pid_t task)
{
	check->collector.pass->counters.lost_threads |=
		is_shortage(-open_on_task(check, task, false));
}

/* Closes the dummies, and returns how long they ran. */
static int64_t take_running_ns(struct perf_fds *fds)
{
	struct counter_reading reading;
	uint64_t ns = 0;

	for (size_t i = 0; i < fds->count; i++)
		ns += perf_read_counter(fds->items[i], &reading) ? 0 : reading.running_ns;
	perf_fds_close(fds);
	return (int64_t)ns;
}

/* Reads the dummies on any CPU first, so that tasks which still run can only make it too low. */
void pin_check_unfollow(struct pin_check *check)
{
	check->elsewhere_ns += take_running_ns(&check->on_any);
	check->elsewhere_ns -= take_running_ns(&check->on_listed);
}

static void finish(struct collector *self)
{
	struct pin_check *check = (struct pin_check *)self;
	const struct pass *pass = self->pass;
	const size_t counted_cpus = pass->sites.cpus.count;
	const char *effect = "is in the totals only";

	pin_check_unfollow(check);
	if (check->elsewhere_ns <= 0)
		return;
	if (pass->result->instrumentation.cpu) {
		effect = "is in the totals";
	} else if (!counted_cpus) {
		effect = "is in the column of its CPU; --per-cpu tells it apart";
	} else if (counted_cpus < machine_online(pass->machine)->count) {
		effect = "was not counted; --per-cpu counts it";
		result_mark_partial(pass->result);
	}
	for (size_t i = 0; i < pass->interval_rows.count; i++)
		row_add_flaw(pass->result, pass->interval_rows.items[i], FLAW_PARTIAL);
	NOTE(pass->result, NOTE_LEFT_PINNED_CPUS, .cause = effect,
	     .figures = {(double)check->elsewhere_ns / NS_PER_MS});
}

static void close_dummies(struct collector *self)
{
	pin_check_unfollow((struct pin_check *)self);
}

void pin_check_add(struct pass *pass, bool inherit)
{
	struct pin_check *check = collector_add(
		pass, sizeof *check,
		(struct collector){.open = open_dummies, .finish = finish, .close = close_dummies});

	check->inherit = inherit;
	pass->pin_check = check;
}
