#include <math.h>
#include <string.h>

#include "analysis/region_totals.h"
#include "check.h"

static struct result fold(const struct region_totals *totals)
{
	static struct column column = {.name = "faults", .unit = ""};
	struct result result;

	result_init(&result, &test_arena);
	result.columns = &column;
	result.column_count = 1;
	result.total.counts = ARENA_NEW(&test_arena, struct count, 1);
	region_totals_fold(totals, "the markers", &result);
	return result;
}

static void call(struct region_totals *totals, long thread, size_t slot, uint64_t ns,
                 struct scaled_count scaled)
{
	region_totals_add_call(totals, "r", &(struct caller){thread, "t", slot}, ns, &scaled, NULL);
}

TEST(threads_in_turn_add_their_time_and_those_side_by_side_do_not)
{
	struct region_totals *totals = region_totals_make(&test_arena, 1, true, false);

	call(totals, 10, 0, 2 * NS_PER_S, (struct scaled_count){1, 1, 0});
	call(totals, 11, 1, 4 * NS_PER_S, (struct scaled_count){2, 1, 0});
	call(totals, 12, 0, 3 * NS_PER_S, (struct scaled_count){4, 1, 0});

	const struct region *region = fold(totals).regions;

	CHECK_EQUAL(region->figures.elapsed_s, 5);
	CHECK_EQUAL(region->thread_time_s, 9);
	CHECK_EQUAL(region->figures.counts->value, 7);
	CHECK_EQUAL(region->thread_count, 3);
	CHECK_EQUAL(region->threads[1].figures.counts->value, 2);
}

TEST(calls_without_a_counter_are_estimated_from_the_others)
{
	struct region_totals *totals = region_totals_make(&test_arena, 1, true, true);

	call(totals, 1, 0, 100, (struct scaled_count){50, 100, 0});
	call(totals, 2, 0, 300, (struct scaled_count){NAN, 0, 300});

	const struct region *region = fold(totals).regions;

	CHECK_EQUAL(region->figures.counts->value, 200);
	CHECK_EQUAL(region->figures.counts->status, STATUS_ESTIMATED);
	CHECK_EQUAL(region->figures.counts->coverage, 0.25);
	CHECK_EQUAL(region->figures.counts->stats.n, 1);
	CHECK_EQUAL(region->threads[1].figures.counts->status, STATUS_NOT_COUNTED);
}

TEST(overhead_comes_off_each_call_but_not_below_zero)
{
	struct region_totals *totals = region_totals_make(&test_arena, 1, false, true);

	for (int value = 2; value <= 12; value += 10)
		region_totals_add_call(totals, "r", &(struct caller){0}, 1,
		                       &(struct scaled_count){value, 1, 0},
		                       &(struct scaled_count){3, 1, 0});

	const struct result result = fold(totals);

	CHECK_EQUAL(result.regions->figures.counts->value, 9);
	CHECK_EQUAL(result.regions->figures.counts->stats.min, 0);
	CHECK(strstr(result.notes.items[0], "3 faults"));
}
