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
	int *fds; /* the first is bound to no CPU */
	size_t fd_count;
};

static int open_dummies(struct collector *self)
{
	struct pin_check *check = (struct pin_check *)self;
	const struct pass *pass = self->pass;
	const struct cpulist cpus = cpulist_sorted(pass->arena, &pass->target->pin);
	struct perf_event_attr attr = dummy_attr();

	if (cpus.count == machine_online(pass->machine)->count)
		return 0;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.disabled = attr.enable_on_exec = 1;
	attr.inherit = check->inherit;
	for (size_t i = 0; i <= cpus.count; i++) {
		const int fd = perf_open(&attr, pass->command.pid, i ? cpus.ids[i - 1] : -1, -1, 0);

		/* Then nothing is counted, and so nothing can be in the wrong column. */
		if (is_denial(-fd))
			return 0;
		if (fd < 0)
			return FAIL(-fd, "cannot open the counters: %s", strerror(-fd));
		*ARENA_PUSH(pass->arena, check->fds, check->fd_count) = fd;
	}
	return 0;
}

/* Tasks may still run, so the first dummy is read first: it can then only be too low. */
static int64_t time_elsewhere_ns(const struct pin_check *check)
{
	int64_t elsewhere_ns = 0;

	for (size_t i = 0; i < check->fd_count; i++) {
		uint64_t words[WORD_VALUES] = {0};

		perf_read(check->fds[i], words, LENGTH(words));
		elsewhere_ns += (i ? -1 : 1) * (int64_t)words[WORD_RUNNING];
	}
	return elsewhere_ns;
}

static void finish(struct collector *self)
{
	const struct pass *pass = self->pass;
	const size_t counted_cpus = pass->sites.cpus.count;
	const int64_t elsewhere_ns = time_elsewhere_ns((struct pin_check *)self);
	const char *effect = "is in the totals only";

	if (elsewhere_ns <= 0)
		return;
	if (!counted_cpus) {
		effect = "is in the column of its CPU; --per-cpu tells it apart";
	} else if (counted_cpus < machine_online(pass->machine)->count) {
		effect = "was not counted; --per-cpu counts it";
		result_mark_partial(pass->result);
	}
	for (size_t i = 0; i < pass->interval_rows.count; i++)
		row_add_flaw(pass->result, pass->interval_rows.items[i], FLAW_PARTIAL);
	NOTE(pass->result, NOTE_LEFT_PINNED_CPUS, .cause = effect,
	     .figures = {(double)elsewhere_ns / NS_PER_MS});
}

static void close_dummies(struct collector *self)
{
	struct pin_check *check = (struct pin_check *)self;

	while (check->fd_count)
		perf_close(check->fds[--check->fd_count]);
}

void pin_check_add(struct pass *pass, bool inherit)
{
	struct pin_check *check = collector_add(
		pass, sizeof *check,
		(struct collector){.open = open_dummies, .finish = finish, .close = close_dummies});

	check->inherit = inherit;
}
