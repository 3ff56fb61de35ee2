/* The user-space read sequence, against a model of the kernel's page and the processor. */
#include <linux/perf_event.h>

#include "check.h"

enum { COUNTERS = 2 };

static struct perf_event_mmap_page *model[COUNTERS];
static uint64_t registers[COUNTERS], clock_ticks;
static void (*interruption)(void); /* happens once, just before the last register is read */

static uint64_t processor_counter(uint32_t number)
{
	void (*const happen)(void) = interruption;

	CHECK(number < COUNTERS);
	if (happen && number == COUNTERS - 1) {
		interruption = NULL;
		happen();
	}
	return registers[number];
}

static uint64_t processor_ticks(void)
{
	return clock_ticks;
}

#include "lib/page.h"

static uint64_t words[WORD_VALUES + COUNTERS];

static struct mapped_counter counters[COUNTERS];

static bool read_group(struct mapped_group *group)
{
	const struct fast_clock clock = {page_rate(model[0]), 12345};
	uint64_t wall_ns;

	return pages_read(group, &clock, random_below(2), words, &wall_ns);
}

static struct mapped_group model_group(void)
{
	for (uint32_t i = 0; i < COUNTERS; i++) {
		model[i] = ARENA_NEW(&test_arena, struct perf_event_mmap_page, 1);
		*model[i] = (struct perf_event_mmap_page){.lock = 2,
		                                          .index = i + 1,
		                                          .pmc_width = 48,
		                                          .time_mult = 1,
		                                          .time_enabled = 1000,
		                                          .time_running = 1000};
		model[i]->cap_user_rdpmc = model[i]->cap_user_time = 1;
		registers[i] = 0;
		CHECK(counter_from_page(model[i], &counters[i]));
	}
	clock_ticks = 0;
	return (struct mapped_group){counters, counters + COUNTERS, .alone = true, .lock = NO_LOCK};
}

TEST(a_register_is_sign_extended_from_its_width)
{
	struct mapped_group group = model_group();

	registers[0] = 0xFFFFFFFFFFF0;
	model[0]->offset = 100;
	CHECK(read_group(&group));
	CHECK_EQUAL(words[WORD_VALUES], 84);
}

TEST(any_count_is_recovered_at_any_width)
{
	struct mapped_group group = model_group();

	for (int i = 0; i < 10000; i++) {
		const uint16_t width = (uint16_t)(32 + random_below(33));
		const uint64_t count = random_below(1ULL << 62), mask = UINT64_MAX >> (64 - width);
		const uint64_t held = random_below(mask) - mask / 2; /* either side of zero */

		model[1]->pmc_width = width;
		counter_from_page(model[1], &counters[1]);
		model[1]->offset = (int64_t)(count - held);
		registers[1] = (held & mask) | (random_below(UINT64_MAX) & ~mask);
		CHECK(read_group(&group));
		CHECK(words[WORD_VALUES + 1] == count);
	}
}

TEST(the_kernel_is_asked_without_both_leave_and_a_counter)
{
	struct mapped_group group = model_group();

	model[1]->index = 0;
	CHECK(!read_group(&group));
	model[0]->cap_user_rdpmc = 0;
	CHECK(!counter_from_page(model[0], &counters[0]));
}

static void be_rescheduled(void)
{
	for (size_t i = 0; i < COUNTERS; i++) {
		model[i]->lock += 2;
		model[i]->offset += (int64_t)registers[i] + 7;
		model[i]->time_enabled += 500;
		registers[i] = 0;
	}
}

TEST(an_update_during_the_read_starts_the_whole_group_again)
{
	struct mapped_group group = model_group();

	registers[0] = 10;
	registers[1] = 20;
	interruption = be_rescheduled;
	CHECK(read_group(&group));
	CHECK_EQUAL(words[WORD_VALUES], 17);
	CHECK_EQUAL(words[WORD_VALUES + 1], 27);
	CHECK_EQUAL(words[WORD_ENABLED] - words[WORD_RUNNING], 500);
}

TEST(times_go_on_from_the_last_update)
{
	struct mapped_group group = model_group();

	/* 0.375 ns a tick, after so many clock_ticks that a plain product would overflow. */
	model[0]->time_mult = 3U << 28;
	model[0]->time_shift = 31;
	model[0]->time_offset = -(3ULL << 50);
	model[0]->time_running = 400;
	clock_ticks = (8ULL << 50) + 800;
	CHECK(read_group(&group));
	CHECK_EQUAL(words[WORD_ENABLED], 1300);
	CHECK_EQUAL(words[WORD_RUNNING], 700);
	clock_ticks += 80;
	CHECK(read_group(&group));
	CHECK_EQUAL(words[WORD_RUNNING], 730);
}

TEST(a_short_clock_may_wrap)
{
	struct mapped_group group = model_group();

	model[0]->cap_user_time_short = 1;
	model[0]->time_mask = 0xffff;
	model[0]->time_cycles = 0xfff0;
	model[0]->time_offset = -0xfff0ULL;
	clock_ticks = 0x10;
	CHECK(read_group(&group));
	CHECK_EQUAL(words[WORD_ENABLED], 1000 + 0x20);
}

TEST(with_no_clock_only_a_group_that_never_waited_is_read)
{
	struct mapped_group group = model_group();

	model[0]->cap_user_time = 0;
	CHECK(read_group(&group));
	CHECK_EQUAL(words[WORD_ENABLED], words[WORD_RUNNING]);
	model[0]->time_running--;
	model[0]->lock += 2;
	CHECK(!read_group(&group));
}
