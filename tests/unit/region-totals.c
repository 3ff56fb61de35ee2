#include "analysis/region_totals.h"
#include "results.h"

static struct result *result;

static struct region_totals *begin(bool per_thread, bool statistics)
{
	result = new_result("faults");
	return region_totals_begin(result, (struct region_options){per_thread, statistics});
}

static void call(struct region_totals *totals, long thread, size_t slot, uint64_t ns,
                 struct scaled_count count)
{
	region_totals_add_call(totals, "r", &(struct caller){thread, "t", slot}, ns, &count, NULL);
}

/* Returns the first region. */
static const struct row *end(struct region_totals *totals)
{
	region_totals_end(totals, &(struct access){0}, "the markers");
	result_finish(result);
	return nth_row(result, ROW_REGION, 0);
}

TEST(threads_in_turn_add_their_time_and_those_side_by_side_do_not)
{
	struct region_totals *totals = begin(true, false);

	call(totals, 10, 0, 2 * NS_PER_S, (struct scaled_count){1, .running_ns = 1});
	call(totals, 11, 1, 4 * NS_PER_S, (struct scaled_count){2, .running_ns = 1});
	call(totals, 12, 0, 3 * NS_PER_S, (struct scaled_count){4, .running_ns = 1});

	const struct row *region = end(totals);

	CHECK_EQUAL(row_seconds(region), 5);
	CHECK_EQUAL(row_resource(region, RESOURCE_THREAD_TIME), 9);
	CHECK_EQUAL(region->cells->value, 7);
	CHECK_EQUAL(region->children.count, 3);
	CHECK_EQUAL(region->children.items[1]->cells->value, 2);
}

TEST(calls_without_a_counter_are_estimated_from_the_others)
{
	struct region_totals *totals = begin(true, true);

	call(totals, 1, 0, 100, (struct scaled_count){50, .running_ns = 100});
	call(totals, 2, 0, 300, (struct scaled_count){NAN, .lost_ns = 300});

	const struct row *region = end(totals);

	CHECK_EQUAL(region->cells->value, 200);
	CHECK_EQUAL(region->cells->status, STATUS_ESTIMATED);
	CHECK_EQUAL(region->cells->coverage, 0.25);
	CHECK_EQUAL(region->cells->distribution->stats.n, 1);
	CHECK_EQUAL(region->children.items[1]->cells->status, STATUS_NOT_COUNTED);
}

TEST(overhead_comes_off_each_call_but_not_below_zero)
{
	struct region_totals *totals = begin(false, true);

	for (int value = 2; value <= 12; value += 10)
		region_totals_add_call(totals, "r", &(struct caller){0}, 1,
		                       &(struct scaled_count){value, .running_ns = 1},
		                       &(struct scaled_count){3, .running_ns = 1});

	const struct row *region = end(totals);

	CHECK_EQUAL(region->cells->value, 9);
	CHECK_EQUAL(region->cells->distribution->stats.min, 0);
	CHECK(has_note(result, "3 faults"));
}
