#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "check.h"

/* The sizes lie on both sides of the limit for arrays that share a block. */
TEST(arrays_of_every_size_are_zeroed_and_aligned_and_keep_apart)
{
	enum { SIZES = 1100 };
	unsigned char *arrays[SIZES];

	for (size_t size = 0; size < SIZES; size++) {
		arrays[size] = ARENA_NEW(&test_arena, unsigned char, size);
		CHECK((uintptr_t)arrays[size] % _Alignof(max_align_t) == 0);
		for (size_t i = 0; i < size; i++)
			CHECK(!arrays[size][i]++);
	}
	for (size_t size = 0; size < SIZES; size++) {
		const unsigned char *grown = arena_grow(&test_arena, arrays[size], size, 1);

		for (size_t i = 0; i <= size; i++)
			CHECK_EQUAL(grown[i], i < size);
	}
}

TEST(pushed_elements_start_zeroed_and_survive_growth)
{
	uint64_t *values = NULL;
	size_t count = 0;

	for (uint64_t i = 0; i < 5000; i++) {
		uint64_t *slot = ARENA_PUSH(&test_arena, values, count);

		CHECK_EQUAL(*slot, 0);
		*slot = i * i;
		arena_strdup(&test_arena, "a block between");
	}
	for (uint64_t i = 0; i < count; i++)
		CHECK_EQUAL(values[i], i * i);
}

TEST(split_and_join_are_inverses)
{
	const struct strings pieces = strings_split(&test_arena, "a,,b c,", ',');

	CHECK_EQUAL(pieces.count, 4);
	CHECK_TEXT(strings_join(&test_arena, &pieces, ","), "a,,b c,");
}

TEST(suggestions_are_near_or_absent)
{
	const struct strings known = strings_split(&test_arena, "cycles,instructions,cs", ',');

	CHECK_TEXT(suggest_nearest(&test_arena, "CYLCES", &known), "; did you mean cycles?");
	CHECK_TEXT(suggest_nearest(&test_arena, "instr", &known), "; did you mean instructions?");
	CHECK_TEXT(suggest_nearest(&test_arena, "bananas", &known), "");
}

TEST(whole_numbers_read_back)
{
	uint64_t value;

	for (int i = 0; i < 1000; i++) {
		const unsigned long long n = random_below(UINT64_MAX) >> random_below(64);

		CHECK_OK(parse_unsigned(arena_format(&test_arena, i % 2 ? "%llu" : "%#llx", n), 0,
		                        UINT64_MAX, &value));
		CHECK(value == n);
	}
	CHECK_FAILS(parse_unsigned("-1", 0, 9, &value), "not a whole number");
	CHECK_FAILS(parse_unsigned("", 0, 9, &value), "not a whole number");
	CHECK_FAILS(parse_unsigned("1.5", 0, 9, &value), "not a whole number");
	CHECK_FAILS(parse_unsigned("10", 0, 9, &value), "between 0 and 9");
	CHECK_FAILS(parse_unsigned("18446744073709551616", 0, UINT64_MAX, &value), "between");
}

TEST(durations_need_a_unit_unless_one_is_implied)
{
	uint64_t ns;

	CHECK_OK(parse_duration("1.5m", 0, &ns));
	CHECK_EQUAL(ns, 90 * NS_PER_S);
	CHECK_OK(parse_duration("10", NS_PER_MS, &ns));
	CHECK_EQUAL(ns, 10 * NS_PER_MS);
	CHECK_FAILS(parse_duration("10", 0, &ns), "us, ms, s, m or h");
	CHECK_FAILS(parse_duration("-1s", 0, &ns), "not a time");
	CHECK_FAILS(parse_duration("infs", 0, &ns), "not a time");
	CHECK_FAILS(parse_duration("99999999999h", 0, &ns), "over");
}
