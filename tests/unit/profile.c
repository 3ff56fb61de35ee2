/* The tree of stacks, the bounds of functions, and the states of threads, on made-up samples. */
#include "analysis/profile.h"
#include "check.h"
#include "collect/profile/thread_states.h"

enum { FUNCTIONS = 5, PERIOD = 1000 };

TEST(a_stack_that_recurs_adds_no_nodes)
{
	struct stack_tree tree = stack_tree_make(&test_arena, 1);

	for (int round = 0; round < 3; round++)
		for (uint32_t i = 0; i < 1000; i++) {
			const uint32_t caller = stack_tree_callee(&tree, STACK_ROOT, i % 10);

			++*stack_tree_counts(&tree, stack_tree_callee(&tree, caller, i));
		}
	CHECK_EQUAL(tree.node_count, 1 + 10 + 1000);
	CHECK_EQUAL(stack_tree_sums(&test_arena, &tree, 0)[STACK_ROOT], 3000);

	const struct stack_visit *visits = stack_tree_walk(&test_arena, &tree, NULL);

	for (size_t i = 1; i < tree.node_count; i++) {
		const size_t outer = i - (i - 1) % 101;

		CHECK_EQUAL(visits[i].depth, i == outer ? 1 : 2);
		CHECK_EQUAL(tree.nodes[visits[i].node].caller, i == outer ? 0 : visits[outer].node);
	}
}

/* Each function is called by `main` through itself. The last share is never sampled. */
static struct result sampled_run(const double *shares, size_t samples)
{
	struct sample_sum sums[2 * (FUNCTIONS + 2)] = {0};
	struct result result;

	result_init(&result, &test_arena);
	result_make_columns(&result, 1, 0);
	result.columns->name = "clock";
	result.total->cells->value = (double)samples * PERIOD;
	result.profile = profile_make(&result);
	for (int i = 0; i < FUNCTIONS; i++)
		profile_function(result.profile, arena_format(&test_arena, "%d", i), "app");

	struct stack_tree *tree = &result.profile->stacks;
	const uint32_t top = stack_tree_callee(tree, STACK_ROOT,
	                                       profile_function(result.profile, "main", "app"));

	profile_function(result.profile, UNSAMPLED, "");
	while (samples--) {
		uint32_t hit = 0;

		for (double at = random_fraction(); hit < FUNCTIONS && (at -= shares[hit]) > 0;)
			hit++;
		if (hit == FUNCTIONS)
			continue;
		struct sample_sum *sum = &sums[(size_t)2 * hit];

		*sum = (struct sample_sum){sum->weight + PERIOD, sum->squares + PERIOD * PERIOD,
		                           sum->samples + 1};
		*stack_tree_counts(tree, stack_tree_callee(tree, stack_tree_callee(tree, top, hit),
		                                           hit)) += PERIOD;
	}
	profile_add_rows(&result,
	                 &(struct function_sums){.events = &(struct event_sampling){true, true, 1},
	                                         .sums = sums});
	result_finish(&result);
	return result;
}

static const struct cell *cell_of(const struct result *result, const char *name)
{
	for (size_t i = 0; i < result->rows.count; i++)
		if (same_text(result->rows.items[i]->name, name))
			return result->rows.items[i]->cells;
	test_fail(__FILE__, __LINE__, "no function %s", name);
}

TEST(bounds_cover_large_and_small_shares_without_being_wide)
{
	static const double shares[FUNCTIONS] = {0.6, 0.2, 0.05, 0.01, 0.002};

	for (size_t samples = 20; samples <= 2000; samples *= 10) {
		int covered[FUNCTIONS] = {0};

		for (int run = 0; run < 200; run++) {
			const struct result result = sampled_run(shares, samples);
			const double total = (double)result.total->cells->value;

			for (int i = 0; i < FUNCTIONS; i++) {
				const struct cell *cell =
					cell_of(&result, arena_format(&test_arena, "%d", i));

				covered[i] +=
					fabsl(cell->value - shares[i] * total) <= cell->error95;
				CHECK(cell->error95 < 1.6 * total / sqrt((double)samples));
			}
		}
		for (int i = 0; i < FUNCTIONS; i++)
			CHECK(covered[i] >= 186);
	}
}

TEST(recursion_counts_once_and_the_rest_is_unsampled)
{
	const struct result result = sampled_run((double[FUNCTIONS]){0.5, 0.25}, 1000);
	const long double seen = cell_of(&result, "0")->value + cell_of(&result, "1")->value;

	CHECK_EQUAL(cell_of(&result, "0")->inclusive, cell_of(&result, "0")->value);
	CHECK_EQUAL(cell_of(&result, "0")->status, STATUS_ESTIMATED);
	CHECK_EQUAL(cell_of(&result, "main")->inclusive, seen);
	CHECK_EQUAL(cell_of(&result, UNSAMPLED)->value, 1000 * PERIOD - seen);
	CHECK_EQUAL(result.total->cells->status, STATUS_EXACT);
}

static void add_blocked(void *by_stack, uint32_t stack, uint64_t ns)
{
	((uint64_t *)by_stack)[stack] += ns;
}

/* Every id in the record is that of the thread. */
static void apply(struct thread_states *states, uint64_t time_ns, uint32_t type, uint16_t misc,
                  uint64_t thread)
{
	struct record_copy *record = arena_alloc(&test_arena, 1, sizeof *record + 16);

	*record = (struct record_copy){.time_ns = time_ns, .header = {type, misc, 0}};
	record->words[0] = record->words[1] = thread << 32 | thread;
	thread_states_apply(states, record);
}

TEST(wall_time_is_split_only_while_counting)
{
	enum { OUT = PERF_RECORD_MISC_SWITCH_OUT, PREEMPT = PERF_RECORD_MISC_SWITCH_OUT_PREEMPT };
	uint64_t blocked[2] = {0};
	struct thread_states states = {
		.follows_forks = true, .on_blocked = add_blocked, .context = blocked};

	apply(&states, 0, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 7);
	thread_states_count(&states, true, 10);
	apply(&states, 15, PERF_RECORD_FORK, 0, 8);
	thread_states_set_stack(&states, 7, 1);
	apply(&states, 20, PERF_RECORD_SWITCH, OUT, 7);
	apply(&states, 20, PERF_RECORD_SWITCH, 0, 8);
	apply(&states, 50, PERF_RECORD_SWITCH, OUT | PREEMPT, 8);
	apply(&states, 50, PERF_RECORD_SWITCH, 0, 7);
	apply(&states, 52, PERF_RECORD_SWITCH, OUT, 7);
	apply(&states, 52, PERF_RECORD_SWITCH, 0, 8);
	apply(&states, 60, PERF_RECORD_EXIT, 0, 8);
	thread_states_count(&states, false, 100);
	apply(&states, 200, PERF_RECORD_SWITCH, 0, 7);
	thread_states_free(&states);
	CHECK_EQUAL(states.sums_ns[THREAD_RUNNING], 10 + 30 + 2 + 8);
	CHECK_EQUAL(states.sums_ns[THREAD_RUNNABLE], 5 + 2);
	CHECK_EQUAL(blocked[1], 30);
	CHECK_EQUAL(blocked[0], 48);
}
