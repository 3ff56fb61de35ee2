/*
 * The kernel multiplexes within each task, and a new task starts with the same group on the
 * counters as its parent. So in short tasks some groups see only the beginnings, and others only
 * the ends. This collector finds out how much time that can affect, and result_finish() widens the
 * bounds.
 */
#include "collect/collector.h"
#include "sys/files.h"

struct fork_bias {
	struct collector collector;
	double forks_before;
};

/* The threads and processes that this machine has started so far; NAN if that is not known. */
static double forks_so_far(void)
{
	const long forks = sys_read_labelled(-1, "\nprocesses ", LIVE_ROOT, "/proc/stat");

	return forks < 0 ? NAN : (double)forks;
}

static int open_bias(struct collector *self)
{
	((struct fork_bias *)self)->forks_before = forks_so_far();
	return 0;
}

static void finish(struct collector *self)
{
	const struct pass *pass = self->pass;
	const struct usage *usage = &pass->command.usage;
	double forks = forks_so_far() - ((struct fork_bias *)self)->forks_before;

	/* Some of these forks may not be the command's. Each of its own causes a context switch. */
	if (pass->target->kind == TARGET_COMMAND)
		forks = fmin(forks, usage->voluntary_switches + usage->involuntary_switches);
	pass->result->fork_bias_ns =
		forks * (double)(plan_core_sets(pass->plan) - 1) * MULTIPLEX_SLICE_NS;
}

void fork_bias_add(struct pass *pass)
{
	collector_add(pass, sizeof(struct fork_bias),
	              (struct collector){.open = open_bias, .finish = finish});
}
