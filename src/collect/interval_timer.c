#include "collect/interval_timer.h"

#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/clock.h"

/* For an exiting child to wake and go on, once our read has let go of the lock that it needs. */
enum { EXIT_PAUSE_US = 200 };

bool sampler_must_confirm(const struct sites *sites, const char *release)
{
	return sites->inherit && sites->pid_count && !sites->cgroup &&
	       strverscmp(release, "5.13") < 0;
}

static void wake_at(const struct sampler *sampler, uint64_t ns)
{
	const struct itimerspec once = {
		.it_value = {(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)}};

	timerfd_settime(sampler->timer, TFD_TIMER_ABSTIME, &once, NULL);
}

static uint64_t period_of(const struct sampler *sampler)
{
	return sampler->tally ? sampler->request->tally.period_ns : 0;
}

static void wake_for_next_tick(const struct sampler *sampler)
{
	const uint64_t tick = (sampler->ticks + 1) * period_of(sampler);
	const uint64_t end = sampler->request->duration_ns;
	const uint64_t next = tick && end ? MIN(tick, end) : tick + end;

	wake_at(sampler, next ? sampler->begin_ns + next : 0);
}

static void begin(struct sampler *sampler)
{
	task_counters_switch(sampler->all_counters, true);
	sampler->phase = PHASE_COUNTING;
	sampler->begin_ns = sampler->last_ns = monotonic_ns();
}

int sampler_open(struct sampler *sampler)
{
	sampler->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (sampler->timer < 0)
		return FAIL_ERRNO("cannot make a timer");
	if (!sampler->request->delay_ns)
		begin(sampler);
	return 0;
}

void sampler_start(struct sampler *sampler, uint64_t origin_ns)
{
	if (sampler->phase == PHASE_WAITING) {
		wake_at(sampler, origin_ns + sampler->request->delay_ns);
		return;
	}
	if (sampler->all_counters->first->from_exec)
		sampler->begin_ns = sampler->last_ns = origin_ns;
	wake_for_next_tick(sampler);
}

static void read_counters(struct sampler *sampler)
{
	if (task_counters_read(sampler->all_counters, sampler->snapshot) < 0)
		sampler->read_failed = true;
}

/* Counts only grow, so a word that is lower a moment later was too high. */
static void confirm_snapshot(struct sampler *sampler)
{
	const size_t words = sampler->all_counters->first->words;
	const uint64_t period_ns = period_of(sampler), pause_ns = EXIT_PAUSE_US * NS_PER_US;

	if (!sampler->second)
		return;
	memcpy(sampler->second, sampler->snapshot, words * sizeof *sampler->second);
	nanosleep(
		&(struct timespec){0, (long)(period_ns ? MIN(pause_ns, period_ns / 8) : pause_ns)},
		NULL);
	task_counters_read(sampler->all_counters, sampler->second);
	for (size_t i = 0; i < words; i++)
		sampler->snapshot[i] = MIN(sampler->snapshot[i], sampler->second[i]);
}

static void hand_on(struct sampler *sampler, uint64_t now_ns)
{
	if (sampler->tally) {
		const struct scaled_count *counts =
			scaler_advance(sampler->scaler, sampler->snapshot);
		const size_t events = sampler->all_counters->first->plan->selection->event_count;

		tally_add(sampler->tally,
		          &(struct reading){.end_ns = now_ns - sampler->begin_ns,
		                            .duration_ns = now_ns - sampler->last_ns,
		                            .counts = counts,
		                            .row_counts = counts + events});
	}
	sampler->last_ns = now_ns;
}

static void tick(struct sampler *sampler, uint64_t now_ns, uint64_t period_ns)
{
	const uint64_t due = (now_ns - sampler->begin_ns) / period_ns;
	const bool turn_ends = sampler->all_counters->first->plan->turn_count &&
	                       sampler->request->rotate &&
	                       ++sampler->turn_ticks % sampler->request->rotate == 0;

	sampler->missed += due - sampler->ticks - 1;
	sampler->ticks = due;
	if (turn_ends)
		task_counters_end_turn(sampler->all_counters);
	read_counters(sampler);
	if (turn_ends)
		task_counters_next_turn(sampler->all_counters);
	confirm_snapshot(sampler);
	hand_on(sampler, now_ns);
}

void sampler_wake(struct sampler *sampler)
{
	const uint64_t now_ns = monotonic_ns(), duration_ns = sampler->request->duration_ns;
	const uint64_t period_ns = period_of(sampler);

	if (sampler->phase == PHASE_WAITING) {
		begin(sampler);
	} else if (duration_ns && now_ns - sampler->begin_ns >= duration_ns) {
		sampler_stop(sampler, now_ns, true);
		wake_at(sampler, 0);
		return;
	} else if (period_ns) {
		tick(sampler, now_ns, period_ns);
	}
	wake_for_next_tick(sampler);
}

void sampler_stop(struct sampler *sampler, uint64_t end_ns, bool tasks_are_left)
{
	if (sampler->phase != PHASE_COUNTING)
		return;
	task_counters_switch(sampler->all_counters, false);
	read_counters(sampler);
	if (tasks_are_left)
		confirm_snapshot(sampler);
	hand_on(sampler, MAX(end_ns, sampler->last_ns));
	sampler->phase = PHASE_OVER;
}

void sampler_close(struct sampler *sampler)
{
	if (sampler->timer >= 0)
		close(sampler->timer);
}
