#include <math.h>
#include <string.h>

#include "check.h"
#include "region/ledger.h"

static struct result fold(const struct ledger *ledger)
{
	static struct column column = {.name = "faults", .unit = ""};
	struct result result;

	result_init(&result, &test_arena);
	result.columns = &column;
	result.column_count = 1;
	result.total.counts = ARENA_NEW(&test_arena, struct count, 1);
	ledger_fold(ledger, "the markers", &result);
	return result;
}

static void call(struct ledger *ledger, long thread, size_t lane, uint64_t ns, struct amount amount)
{
	ledger_add_call(ledger, "r", &(struct caller){thread, "t", lane}, ns, &amount, NULL);
}

TEST(threads_in_turn_add_their_time_and_those_side_by_side_do_not)
{
	struct ledger *ledger = ledger_make(&test_arena, 1, true, false);

	call(ledger, 10, 0, 2 * NS_PER_S, (struct amount){1, 1, 0});
	call(ledger, 11, 1, 4 * NS_PER_S, (struct amount){2, 1, 0});
	call(ledger, 12, 0, 3 * NS_PER_S, (struct amount){4, 1, 0});

	const struct region *region = fold(ledger).regions;

	CHECK_EQUAL(region->figures.elapsed_s, 5);
	CHECK_EQUAL(region->thread_time_s, 9);
	CHECK_EQUAL(region->figures.counts->value, 7);
	CHECK_EQUAL(region->thread_count, 3);
	CHECK_EQUAL(region->threads[1].figures.counts->value, 2);
}

TEST(calls_without_a_counter_are_estimated_from_the_others)
{
	struct ledger *ledger = ledger_make(&test_arena, 1, true, true);

	call(ledger, 1, 0, 100, (struct amount){50, 100, 0});
	call(ledger, 2, 0, 300, (struct amount){NAN, 0, 300});

	const struct region *region = fold(ledger).regions;

	CHECK_EQUAL(region->figures.counts->value, 200);
	CHECK_EQUAL(region->figures.counts->status, STATUS_ESTIMATED);
	CHECK_EQUAL(region->figures.counts->coverage, 0.25);
	CHECK_EQUAL(region->figures.counts->stats.n, 1);
	CHECK_EQUAL(region->threads[1].figures.counts->status, STATUS_NOT_COUNTED);
}

TEST(overhead_comes_off_each_call_but_not_below_zero)
{
	struct ledger *ledger = ledger_make(&test_arena, 1, false, true);

	for (int value = 2; value <= 12; value += 10)
		ledger_add_call(ledger, "r", &(struct caller){0}, 1, &(struct amount){value, 1, 0},
		                &(struct amount){3, 1, 0});

	const struct result result = fold(ledger);

	CHECK_EQUAL(result.regions->figures.counts->value, 9);
	CHECK_EQUAL(result.regions->figures.counts->stats.min, 0);
	CHECK(strstr(result.notes.items[0], "3 faults"));
}
