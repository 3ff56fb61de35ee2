#include "collect/profile/sample_periods.h"

#include "collect/profile/stack_samples.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "sys/clock.h"
#include "sys/files.h"

/*
 * A fixed period gives samples of equal weight, and the best bounds. It needs a guess at how often
 * the event happens in a second of CPU time. That for cycles is no round number, or their samples
 * would keep step with the clock's.
 */
#define CYCLES_PER_S 2718000000ULL
enum { FREQUENT_PER_S = 60000, RARE_PER_S = 7000, ROOM_TO_ADAPT = 10 };

size_t find_clock(const struct selection *selection)
{
	for (size_t i = 0; i < selection->event_count; i++)
		if (event_is_cpu_time(&selection->events[i]))
			return i;
	return NO_INDEX;
}

long sample_rate_limit(void)
{
	return sys_read_long(-1, LIVE_ROOT, "/proc/sys/kernel/perf_event_max_sample_rate");
}

/* The kernel lowers its limit by itself when samples are slow. A fixed period needs some room. */
uint64_t sample_rate_allowed(struct result *result, uint64_t rate_hz)
{
	const long limit = sample_rate_limit();
	const uint64_t allowed = limit < 0 ? rate_hz : (uint64_t)MAX(limit / 3, 1);

	if (allowed < rate_hz)
		NOTE(result, NOTE_PROFILE_RATE_LOWERED,
		     .figures = {(double)allowed, (double)limit});
	return MIN(allowed, rate_hz);
}

static bool is_prime(uint64_t number)
{
	for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

/*
 * Each run draws its own periods, or a program that repeats itself would always be sampled at the
 * same places. A prime cannot keep step with a shorter loop.
 */
static struct sample_period fixed_period(uint64_t per_second, uint64_t rate_hz, double factor)
{
	uint64_t period = (uint64_t)((double)per_second / (double)rate_hz * factor) | 1;

	while (!is_prime(period))
		period += 2;
	return (struct sample_period){.period = period};
}

/*
 * The rate of an event that can do with a fixed period, or 0. The kernel starts an adapted period
 * at 1, which a low limit throttles, so a rough guess is then better for branches.
 */
static uint64_t usual_rate(const char *generic, uint64_t rate_hz)
{
	if (same_text(generic, "cycles") || same_text(generic, "instructions"))
		return CYCLES_PER_S;
	if (same_text(generic, "branches") &&
	    (uint64_t)sample_rate_limit() < ROOM_TO_ADAPT * rate_hz)
		return CYCLES_PER_S / 8;
	return 0;
}

/*
 * The kernel adapts a software event's period so abruptly that a few samples get nearly all the
 * weight. Most hardware events can be frequent or rare by a factor of millions, so those need it.
 */
static struct sample_period period_for(const struct event *event, enum pmu_kind kind,
                                       uint64_t rate_hz, double chance)
{
	/* At the default rate, the clock stays clear of timers at 900 and 1,000 Hz. */
	const double steady = 0.99 + 0.08 * chance, bursty = 0.75 + 0.5 * chance;

	if (event_is_cpu_time(event))
		return fixed_period(NS_PER_S, rate_hz, steady);
	if (event_is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	    event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MAJ))
		return fixed_period(RARE_PER_S, rate_hz, bursty);
	if (kind == PMU_SOFTWARE)
		return fixed_period(FREQUENT_PER_S, rate_hz, bursty);
	if (usual_rate(event->generic, rate_hz))
		return fixed_period(usual_rate(event->generic, rate_hz), rate_hz, steady);
	return (struct sample_period){.rate_hz = rate_hz};
}

void sample_period_apply(struct sample_period period, struct perf_event_attr *attr)
{
	if (!takes_samples(period))
		return;
	attr->freq = !period.period;
	attr->sample_period = period.period ?: period.rate_hz;
	stack_samples_prepare(attr, false);
}

/* Some PMUs have no overflow interrupt, and a counter that fails to open would lose its total. */
static bool can_sample(const struct scheduled_counter *counter, struct sample_period period)
{
	struct perf_event_attr attr = counter->attr;

	if (counter->pmu_kind == PMU_FREE || counter->pmu_kind == PMU_SHARED ||
	    counter->time != TIME_NONE)
		return false;
	/* Closing a tracepoint takes tens of milliseconds, and each can be sampled. */
	if (attr.type == PERF_TYPE_TRACEPOINT)
		return true;
	sample_period_apply(period, &attr);
	attr.disabled = 1;
	return !probe_attr(&attr, 0, -1, 0);
}

/* The kernel derives top-down's metric events from `slots`, and then lets none of them sample. */
static bool has_top_down(const struct scheduled_counter *counters, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (counters[i].needs_slots)
			return true;
	return false;
}

struct sample_period *sample_periods_choose(struct arena *arena, const struct plan *plan,
                                            uint64_t rate_hz, size_t switch_event)
{
	const struct schedule *schedule = plan->schedule;
	const struct scheduled_counter *counters = schedule_counters(schedule);
	struct sample_period *periods =
		ARENA_NEW(arena, struct sample_period, schedule->counter_count);
	const double chance = (double)(hash_step(0, monotonic_ns()) >> 11) * 0x1p-53;
	bool *refused = ARENA_NEW(arena, bool, schedule->event_count);

	for (size_t i = 0; i < schedule->group_count; i++) {
		const size_t first = schedule_groups(schedule)[i].first_counter;
		const size_t count = schedule_groups(schedule)[i].counter_count;

		for (size_t k = first; k < first + count; k++) {
			const size_t event = counters[k].event;

			if (event == NO_INDEX)
				continue;
			periods[k] = period_for(&plan->selection->events[event],
			                        counters[k].pmu_kind, rate_hz, chance);
			refused[event] |= event == switch_event || event >= plan->asked_count ||
			                  counters[k].weight < 0 || counters[k].needs_slots ||
			                  (k == first && has_top_down(&counters[first], count)) ||
			                  !can_sample(&counters[k], periods[k]);
		}
	}
	for (size_t i = 0; i < schedule->counter_count; i++)
		if (counters[i].event != NO_INDEX && refused[counters[i].event])
			periods[i] = (struct sample_period){0};
	return periods;
}

void mark_unsampled_events(struct result *result, const struct plan *plan, uint64_t rate_hz)
{
	const struct sample_period *periods =
		sample_periods_choose(result->arena, plan, rate_hz, NO_INDEX);

	for (size_t i = 0; i < result->event_count; i++)
		result->columns[i].is_unsampled = true;
	for (size_t i = 0; i < plan->schedule->counter_count; i++)
		if (takes_samples(periods[i]))
			result->columns[schedule_counters(plan->schedule)[i].event].is_unsampled =
				false;
}
