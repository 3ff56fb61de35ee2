/* The tree of stacks, the bounds of functions, and the states of threads, on made-up samples. */
#include "analysis/profile.h"
#include "check.h"
#include "collect/profile/sample_log.h"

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

static uint32_t frame_of(struct profile *profile, const char *name, bool is_inlined,
                         const char *file, uint32_t line)
{
	const struct profile_function model = {
		.name = name, .module = "app", .is_inlined = is_inlined};

	return profile_frame(
		profile, profile_function(profile, &model)->index,
		file ? profile_file(profile, file, starts_with(file, "/usr/"), 0) : NULL, line);
}

/* Each function is called by `main` through itself. The last share is never sampled. */
static struct result sampled_run(const double *shares, size_t samples)
{
	struct sample_sum sums[3 * (FUNCTIONS + 2)] = {0};
	struct result result;

	result_init(&result, &test_arena);
	result_make_columns(&result, 1, 0);
	result.columns->name = "clock";
	result.total->cells->value = (double)samples * PERIOD;
	result.profile = profile_make(&result);
	for (int i = 0; i < FUNCTIONS; i++)
		frame_of(result.profile, arena_format(&test_arena, "%d", i), false, NULL, 0);

	struct stack_tree *tree = &result.profile->stacks;
	const uint32_t top = stack_tree_callee(tree, STACK_ROOT,
	                                       frame_of(result.profile, "main", false, NULL, 0));

	profile_placeholder(result.profile, UNSAMPLED);
	while (samples--) {
		uint32_t hit = 0;

		for (double at = random_fraction(); hit < FUNCTIONS && (at -= shares[hit]) > 0;)
			hit++;
		if (hit == FUNCTIONS)
			continue;
		struct sample_sum *sum = &sums[(size_t)3 * hit];

		*sum = (struct sample_sum){sum->weight + PERIOD, sum->squares + PERIOD * PERIOD,
		                           sum->samples + 1};
		*stack_tree_counts(tree, stack_tree_callee(tree, stack_tree_callee(tree, top, hit),
		                                           hit)) += PERIOD;
	}
	profile_add_rows(&result, sums, &(struct event_sampling){true, 1, .most_missed = 0});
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

TEST(inlined_library_code_counts_at_the_line_that_uses_it)
{
	struct result result;

	result_init(&result, &test_arena);
	result_make_columns(&result, 1, 0);

	struct profile *profile = result.profile = profile_make(&result);
	struct stack_tree *tree = &profile->stacks;
	const uint32_t top =
		stack_tree_callee(tree, STACK_ROOT, frame_of(profile, "main", false, "app.cc", 30));
	const uint32_t parse =
		stack_tree_callee(tree, top, frame_of(profile, "parse", true, "app.cc", 7));

	*stack_tree_counts(tree, top) = 1;
	*stack_tree_counts(tree, parse) = 2;
	*stack_tree_counts(tree, stack_tree_callee(tree, parse,
	                                           frame_of(profile, "std::max", true,
	                                                    "/usr/include/algo", 99))) = 4;

	const struct profile_lines lines = profile_lines(&test_arena, profile, 0);

	CHECK_EQUAL(lines.count, 2);
	CHECK_EQUAL(lines.items[0].line, 7);
	CHECK_EQUAL(lines.items[0].counts[0], 6);
	CHECK_TEXT(profile->functions[lines.items[0].function]->name, "main");
	CHECK_EQUAL(profile_own_counts(&test_arena, profile, 0)[0], 7);
}

TEST(pruning_keeps_hot_paths_and_every_last_frame)
{
	enum { GAP = 99, LEAF = 50 };
	struct stack_tree tree = stack_tree_make(&test_arena, 1);
	const uint32_t top = stack_tree_callee(&tree, STACK_ROOT, 1);
	const uint32_t hot = stack_tree_callee(&tree, stack_tree_callee(&tree, top, 2), LEAF);

	*stack_tree_counts(&tree, hot) = 1000;
	for (uint32_t i = 0; i < 1000; i++)
		++*stack_tree_counts(
			&tree,
			stack_tree_callee(&tree, stack_tree_callee(&tree, top, 100 + i), LEAF));

	uint32_t *moved = ARENA_NEW(&test_arena, uint32_t, tree.node_count);
	const struct stack_tree pruned = stack_tree_prune(&test_arena, &tree, 1, 0.01, GAP, moved);
	const struct stack_node *rare = &pruned.nodes[moved[tree.node_count - 1]];

	CHECK_EQUAL(pruned.node_count, 6);
	CHECK_EQUAL(pruned.nodes[moved[hot]].counts[0], 1000);
	CHECK_EQUAL(pruned.nodes[pruned.nodes[moved[hot]].caller].frame, 2);
	CHECK_EQUAL(rare->frame, LEAF);
	CHECK_EQUAL(rare->counts[0], 1000);
	CHECK_EQUAL(pruned.nodes[rare->caller].frame, GAP);
	CHECK_EQUAL(pruned.nodes[pruned.nodes[rare->caller].caller].frame, 1);
}

TEST(a_full_log_keeps_each_threads_sum_and_every_rare_event)
{
	enum { SAMPLES = 1000000 };
	struct sample_log log = sample_log_make(&test_arena, 2);
	struct followed_thread threads[2] = {0};
	double sums[2][2] = {0};

	for (uint64_t i = 0; i < SAMPLES; i++)
		sample_log_add(&log, (struct log_entry){i, PERIOD, &threads[i % 4 == 1], 1,
		                                        i % 1000 == 0, 0});
	for (size_t i = 0; i < log.entry_count; i++)
		sums[log.entries[i].thread - threads][log.entries[i].count] +=
			log.entries[i].weight;
	CHECK(log.entry_count < SAMPLES / 10);
	CHECK_EQUAL(threads[0].log_entries + threads[1].log_entries, log.entry_count);
	CHECK(fabs(sums[1][0] / PERIOD / SAMPLES - 0.25) < 0.01);
	CHECK_EQUAL(sums[0][1], SAMPLES);
}

static void add_blocked(void *by_stack, struct followed_thread *thread, uint32_t stack, uint64_t ns)
{
	(void)thread;
	((uint64_t *)by_stack)[stack] += ns;
}

/* Every id in the record is that of the thread. */
static void apply(struct thread_states *states, uint64_t time_ns, uint32_t type, uint16_t misc,
                  uint64_t thread)
{
	const struct {
		struct perf_event_header header;
		uint64_t words[2];
	} bytes = {{type, misc, sizeof bytes}, {thread << 32 | thread, thread << 32 | thread}};
	const struct record record = record_decode(&bytes.header);

	thread_states_apply(states, &record, time_ns);
}

TEST(wall_time_is_split_into_states)
{
	enum { OUT = PERF_RECORD_MISC_SWITCH_OUT, PREEMPT = PERF_RECORD_MISC_SWITCH_OUT_PREEMPT };
	uint64_t blocked[2] = {0};
	struct thread_states states = {
		.follows_forks = true, .on_blocked = add_blocked, .context = blocked};

	apply(&states, 10, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 7);
	apply(&states, 15, PERF_RECORD_FORK, 0, 8);
	thread_states_find(&states, 7)->stack = 1;
	apply(&states, 20, PERF_RECORD_SWITCH, OUT, 7);
	apply(&states, 20, PERF_RECORD_SWITCH, 0, 8);
	apply(&states, 50, PERF_RECORD_SWITCH, OUT | PREEMPT, 8);
	apply(&states, 50, PERF_RECORD_SWITCH, 0, 7);
	apply(&states, 52, PERF_RECORD_SWITCH, OUT, 7);
	apply(&states, 52, PERF_RECORD_SWITCH, 0, 8);
	apply(&states, 60, PERF_RECORD_EXIT, 0, 8);
	thread_states_end(&states, 100);
	thread_states_free(&states);
	CHECK_EQUAL(states.times.ns[THREAD_RUNNING], 10 + 30 + 2 + 8);
	CHECK_EQUAL(states.times.ns[THREAD_RUNNABLE], 5 + 2);
	CHECK_EQUAL(blocked[1], 30);
	CHECK_EQUAL(blocked[0], 48);
}
