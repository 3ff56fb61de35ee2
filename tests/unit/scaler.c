/*
 * What the scaler makes of a clock group that is ahead of a hardware group which, by its own times,
 * never waited. This file stands in for uname(), to choose the kernel.
 */
#include <stdio.h>
#include <sys/utsname.h>

#include "check.h"
#include "counter/scaler.h"

static const char *release;

int uname(struct utsname *name)
{
	snprintf(name->release, sizeof name->release, "%s", release);
	return 0;
}

static const struct {
	struct schedule head;
	struct scheduled_counter counter;
	struct scheduled_group group;
	struct scheduled_event event;
} schedule = {{.counter_count = 1, .group_count = 1, .event_count = 1},
              .counter = {.weight = 1},
              .group = {.pmu_kind = PMU_CORE, .turn = ALWAYS_ON, .counter_count = 1}};

/* A snapshot of the clock group, and of the hardware group with one count for each nanosecond. */
#define SNAPSHOT(clock_ns, running_ns) \
	((const uint64_t[]){1, clock_ns, clock_ns, 0, 1, running_ns, running_ns, running_ns})

static struct scaler *scaler_on(const char *kernel, bool inherit)
{
	const struct scheduled_counter *member = &schedule.counter;
	struct open_group groups[] = {{.clock = NO_INDEX},
	                              {&schedule.group, .members = &member, .member_count = 1,
	                               .clock = WORD_RUNNING, .offset = WORD_VALUES + 1}};

	release = kernel;
	return scaler_make(&test_arena,
	                   &(struct counters){.schedule = &schedule.head,
	                                      .access = &(struct access){0},
	                                      .groups = groups,
	                                      .group_count = LENGTH(groups),
	                                      .words = 2 * (WORD_VALUES + 1),
	                                      .inherit = inherit},
	                   NULL);
}

TEST(an_early_gain_of_the_clock_is_judged_by_the_whole_run)
{
	struct scaler *scaler = scaler_on("6.1.0", true);

	CHECK_EQUAL(scaler_advance(scaler, SNAPSHOT(1100000, 1000000))->lost_ns, 0);
	CHECK_EQUAL(scaler_finish(scaler, SNAPSHOT(30200000, 30000000))->lost_ns, 0);

	scaler = scaler_on("6.1.0", true);
	CHECK_EQUAL(scaler_advance(scaler, SNAPSHOT(1100000, 1000000))->lost_ns, 0);
	CHECK_EQUAL(scaler_finish(scaler, SNAPSHOT(1400000, 1200000))->lost_ns, 200000);
}

TEST(with_one_context_a_gain_of_the_clock_is_a_forgotten_wait)
{
	struct scaler *scaler = scaler_on("6.12.0", true);

	CHECK_EQUAL(scaler_advance(scaler, SNAPSHOT(1050000, 1000000))->lost_ns, 50000);
}

TEST(a_group_that_is_not_inherited_knows_its_own_waits)
{
	struct scaler *scaler = scaler_on("6.1.0", false);

	CHECK_EQUAL(scaler_measure(scaler, SNAPSHOT(2000, 1000))->lost_ns, 0);
}
