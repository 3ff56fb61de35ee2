#include "collect/profile/thread_times.h"

/* The clock has other small excesses, as in exec, which must not be taken from a few long waits. */
enum { LONGEST_SWITCH_NS = 5000 };

/* How much more the clock has than the threads' running time, for each of so many switches. */
static double excess_ns(const struct state_times *all, double clock_ns, uint64_t switches)
{
	return switches && clock_ns > 0
	               ? (clock_ns - (double)all->ns[THREAD_RUNNING]) / (double)switches
	               : 0;
}

static void move_to_running(struct state_times *times, double switch_ns)
{
	for (enum thread_state state = THREAD_RUNNABLE; state < THREAD_STATES; state++) {
		const uint64_t moved_ns =
			MIN(times->spells[state] * (uint64_t)switch_ns, times->ns[state]);

		times->ns[state] -= moved_ns;
		times->ns[THREAD_RUNNING] += moved_ns;
	}
}

/*
 * The clock runs on between the record of one thread leaving a CPU and that of the next entering.
 * That time is work, and not a part of the next thread's wait.
 */
static void shorten_waits(struct stack_samples *stacks, size_t blocked, double clock_ns)
{
	const struct state_times *all = &stacks->threads.times;
	const uint64_t waits = all->spells[THREAD_RUNNABLE] + all->spells[THREAD_BLOCKED];
	const double switch_ns =
		floor(fmin(fmax(excess_ns(all, clock_ns, waits), 0), LONGEST_SWITCH_NS));
	const struct stack_tree *tree = &stacks->tree->stacks;
	const struct sample_log *log = &stacks->log;

	move_to_running(&stacks->threads.times, switch_ns);
	for (size_t i = 0; i < stacks->threads.count; i++)
		move_to_running(&stacks->threads.all[i]->times, switch_ns);
	for (size_t i = 0; i < tree->node_count; i++) {
		struct sample_sum *sums = (struct sample_sum *)tree->nodes[i].counts;

		if (sums && sums[blocked].samples > 0)
			sums[blocked].weight =
				fmax(sums[blocked].weight - sums[blocked].samples * switch_ns, 0);
	}
	for (size_t i = 0; i < log->entry_count; i++) {
		struct log_entry *entry = &log->entries[i];

		if (entry->count == blocked)
			entry->weight = fmax(entry->weight - (1 + entry->dropped) * switch_ns, 0);
	}
}

/* /proc counts a thread as running while a CPU wakes up or switches to it; the clock does not. */
static void correct_readings(struct thread_states *threads, double clock_ns)
{
	struct state_times *all = &threads->times;
	const double wake_ns = fmax(-excess_ns(all, clock_ns, all->read_switches), 0);

	for (size_t i = 0; i <= threads->count; i++) {
		struct state_times *times = i < threads->count ? &threads->all[i]->times : all;
		const uint64_t moved_ns = MIN((uint64_t)(wake_ns * (double)times->read_switches),
		                              times->ns[THREAD_RUNNING]);

		times->ns[THREAD_RUNNING] -= moved_ns;
		times->ns[THREAD_RUNNABLE] += moved_ns;
		/* Only the sum is known, and not which threads were woken on idle CPUs. */
		times->error_ns += times == all ? 0 : moved_ns;
	}
}

static void add_times(struct row *row, const struct state_times *times)
{
	for (enum thread_state state = 0; state < THREAD_STATES; state++) {
		struct cell *cell = &row->resources[RESOURCE_RUNNING_TIME + state];

		cell->value = fmax((double)cell->value, 0) + (double)times->ns[state] / 1e9;
		if (!times->error_ns)
			continue;
		cell->error95 = fmax(cell->error95, 0) + (double)times->error_ns / 1e9;
		cell->flaws |= FLAW_SAMPLED;
	}
}

/* Rows and threads both come in the order of their starts, so an id that is reused moves on. */
static void add_times_to_tasks(const struct thread_states *threads, struct result *result,
                               enum row_kind kind)
{
	SCRATCH_ARENA(scratch);
	const struct rows rows = rows_of_kind(&scratch, &result->total->children, kind);
	struct number_map by_id = {0};

	for (size_t i = 0, next = 0; i < threads->count; i++) {
		const struct followed_thread *thread = threads->all[i];
		struct row *row;

		for (; next < rows.count; next++) {
			row = rows.items[next];
			if (number_map_get(&by_id, (uint64_t)row->id) &&
			    filter_of_task(row).from_s * 1e9 > (double)thread->start_ns)
				break;
			number_map_put(&by_id, (uint64_t)row->id, row);
		}
		row = number_map_get(&by_id, (uint64_t)(kind == ROW_THREAD ? thread->ids.thread
		                                                           : thread->ids.process));
		if (row)
			add_times(row, &thread->times);
	}
	number_map_free(&by_id);
}

void thread_times_finish(struct stack_samples *stacks, size_t clock, struct result *result)
{
	const double clock_ns = clock == NO_INDEX || result->profile->lost_switches
	                                ? NAN
	                                : (double)result->total->cells[clock].value;

	shorten_waits(stacks, blocked_index(result), clock_ns);
	correct_readings(&stacks->threads, clock_ns);
	add_times(result->total, &stacks->threads.times);
	add_times_to_tasks(&stacks->threads, result, ROW_THREAD);
	add_times_to_tasks(&stacks->threads, result, ROW_PROCESS);
}
