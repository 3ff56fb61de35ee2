/* The collector that starts and stops the counting, and reads the sources at each deadline. */
#include <assert.h>
#include <stdio.h>

#include "base/error.h"
#include "collect/source.h"
#include "sys/clock.h"

/*
 * A read visits every thread, under a lock that clone and exit need. So the default rate is lowered
 * once a sample takes this fraction of its period.
 */
enum { EXPENSIVE_FRACTION = 64 };

struct interval_timer {
	struct collector collector;
	struct timer_options options;
	const struct scaled_count *counts; /* of the last interval */
	bool is_counting;
	uint64_t ticks, turn_ticks;
	uint64_t skipped_ticks;              /* those that the next sample leaves out on purpose */
	uint64_t last_cost_ns, most_cost_ns; /* the CPU time of a sample */
};

static void wake_at(const struct interval_timer *timer, uint64_t ns)
{
	timer_set(timer->collector.fd, ns, 0);
}

static void wake_for_next_tick(const struct interval_timer *timer)
{
	const uint64_t tick = (timer->ticks + timer->skipped_ticks + 1) * timer->options.period_ns;
	const uint64_t end = timer->options.duration_ns;
	const uint64_t next = tick && end ? MIN(tick, end) : tick + end;

	wake_at(timer, next ? timer->collector.pass->begin_ns + next : 0);
}

static void announce(const struct interval_timer *timer, bool on)
{
	if (timer->options.announces)
		fputs(on ? "Events enabled\n" : "Events disabled\n", stderr);
}

static void begin_counting(struct interval_timer *timer)
{
	struct pass *pass = timer->collector.pass;

	pass_switch(pass, true);
	timer->is_counting = true;
	pass->begin_ns = pass->end_ns = monotonic_ns();
}

static int enable(struct collector *self)
{
	struct interval_timer *timer = (struct interval_timer *)self;

	self->fd = timer_open();
	TRY(self->fd);
	if (timer->options.delay_ns)
		announce(timer, false);
	else
		begin_counting(timer);
	return 0;
}

static void start(struct collector *self, uint64_t start_ns)
{
	const struct interval_timer *timer = (struct interval_timer *)self;
	struct pass *pass = self->pass;

	if (!timer->is_counting) {
		if (timer->options.delay_ns != DELAY_UNTIL_ENABLED)
			wake_at(timer, start_ns + timer->options.delay_ns);
		return;
	}
	if (timer->options.from_exec)
		pass->begin_ns = pass->end_ns = start_ns;
	wake_for_next_tick(timer);
}

static void end_interval(struct interval_timer *timer, uint64_t now_ns, struct read_request request)
{
	struct pass *pass = timer->collector.pass;

	assert(now_ns >= pass->end_ns);
	request.duration_ns = now_ns - pass->end_ns;
	request.period_ns = timer->options.period_ns;
	timer->counts = sources_read(pass, &request);
	if (!timer->options.on_overflow)
		totals_add(pass->totals, &(struct reading){.end_ns = now_ns - pass->begin_ns,
		                                           .duration_ns = request.duration_ns,
		                                           .counts = timer->counts});
	pass->end_ns = now_ns;
	if (timer->options.lost_reader && timer->options.lost_reader(timer->options.context))
		pass->is_over = true;
}

static void tick(struct interval_timer *timer, uint64_t now_ns)
{
	struct pass *pass = timer->collector.pass;
	const uint64_t due = (now_ns - pass->begin_ns) / timer->options.period_ns;
	const bool turn_ends = pass->plan->turn_count && timer->options.rotate &&
	                       ++timer->turn_ticks % timer->options.rotate == 0;

	pass->result->sampling.missed += due - timer->ticks - timer->skipped_ticks - 1;
	timer->ticks = due;
	end_interval(timer, now_ns,
	             (struct read_request){.ends_turn = turn_ends, .tasks_run = true});
}

/* Returns how many ticks to skip, so that samples take about half of the expensive fraction. */
static uint64_t ticks_to_skip(const struct interval_timer *timer, uint64_t cost_ns)
{
	return 2 * (EXPENSIVE_FRACTION * cost_ns / timer->options.period_ns);
}

/* Sets the rate by the cheaper of the last two samples, so that one slow sample changes nothing. */
static void tick_and_adapt_rate(struct interval_timer *timer, uint64_t now_ns)
{
	const uint64_t before_ns = thread_cpu_ns();

	tick(timer, now_ns);

	const uint64_t cost_ns = thread_cpu_ns() - before_ns;
	const uint64_t steady_ns = MIN(cost_ns, timer->last_cost_ns);

	timer->last_cost_ns = cost_ns;
	timer->most_cost_ns = MAX(timer->most_cost_ns, steady_ns);
	timer->skipped_ticks = ticks_to_skip(timer, steady_ns);
}

static void end_counting(struct interval_timer *timer, uint64_t end_ns, bool tasks_are_left)
{
	struct pass *pass = timer->collector.pass;

	if (pass->paused_ns)
		end_ns = MIN(end_ns, pass->paused_ns);
	else
		pass_switch(pass, false);
	end_interval(timer, MAX(end_ns, pass->end_ns),
	             (struct read_request){.is_last = true, .tasks_run = tasks_are_left});
	timer->is_counting = false;
	pass->is_over = true;
}

static void pause_counting(struct interval_timer *timer)
{
	struct pass *pass = timer->collector.pass;

	pass->paused_ns = monotonic_ns();
	pass_switch(pass, false);
	wake_at(timer, 0);
}

static void resume_counting(struct interval_timer *timer)
{
	struct pass *pass = timer->collector.pass;

	pass_switch(pass, true);

	const uint64_t pause_ns = monotonic_ns() - pass->paused_ns;

	pass->begin_ns += pause_ns;
	pass->end_ns += pause_ns;
	pass->paused_ns = 0;
}

void interval_timer_switch(struct interval_timer *timer, bool on)
{
	const struct pass *pass = timer->collector.pass;

	if (!on) {
		if (timer->is_counting && !pass->paused_ns)
			pause_counting(timer);
	} else if (!pass->begin_ns) {
		begin_counting(timer);
		wake_for_next_tick(timer);
	} else if (timer->is_counting && pass->paused_ns) {
		resume_counting(timer);
		wake_for_next_tick(timer);
	}
	announce(timer, on);
}

static void wake(struct collector *self)
{
	struct interval_timer *timer = (struct interval_timer *)self;
	const uint64_t now_ns = monotonic_ns(), duration_ns = timer->options.duration_ns;

	if (!timer->is_counting) {
		announce(timer, true);
		begin_counting(timer);
	} else if (duration_ns && now_ns - self->pass->begin_ns >= duration_ns) {
		end_counting(timer, now_ns, true);
		wake_at(timer, 0);
		return;
	} else if (timer->options.period_ns && timer->options.may_lower_rate) {
		tick_and_adapt_rate(timer, now_ns);
	} else if (timer->options.period_ns) {
		tick(timer, now_ns);
	}
	wake_for_next_tick(timer);
}

static void stop(struct collector *self)
{
	struct interval_timer *timer = (struct interval_timer *)self;
	const struct pass *pass = self->pass;

	if (timer->is_counting)
		end_counting(timer,
		             timer->options.from_exec ? pass->command.end_ns : monotonic_ns(),
		             pass->target->kind != TARGET_COMMAND || pass->command.left_children);
}

/* Fills the rows from the only reading, since overflow samples fill none. */
static void fill_rows(const struct interval_timer *timer)
{
	const struct pass *pass = timer->collector.pass;
	const struct result *result = pass->result;

	for (size_t i = 0; i < pass->interval_rows.count; i++)
		row_set_counts(result, pass->interval_rows.items[i],
		               timer->counts + (1 + i) * result->event_count,
		               row_seconds(result->total));
}

static void report_lowered_rate(const struct interval_timer *timer, struct result *result)
{
	const uint64_t skipped = ticks_to_skip(timer, timer->most_cost_ns);

	if (!skipped)
		return;
	result->sampling.lowest_hz = result->sampling.rate_hz / (double)(skipped + 1);
	NOTE(result, NOTE_RATE_LOWERED,
	     .figures = {round((double)timer->most_cost_ns / 1e4) / 100});
}

static void finish(struct collector *self)
{
	const struct interval_timer *timer = (struct interval_timer *)self;
	struct pass *pass = self->pass;

	if (!pass->begin_ns) {
		row_add_flaw(pass->result, pass->result->total, FLAW_NEVER_STARTED);
		NOTE(pass->result, timer->options.delay_ns == DELAY_UNTIL_ENABLED
		                           ? NOTE_NEVER_ENABLED
		                           : NOTE_DELAY_NOT_REACHED);
		return;
	}
	if (timer->options.on_overflow)
		fill_rows(timer);
	if (timer->most_cost_ns)
		report_lowered_rate(timer, pass->result);
}

void interval_timer_add(struct pass *pass, struct timer_options options)
{
	struct interval_timer *timer =
		collector_add(pass, sizeof *timer,
	                      (struct collector){.enable = enable,
	                                         .start = start,
	                                         .ready = wake,
	                                         .stop = stop,
	                                         .finish = finish,
	                                         .close = collector_close_fd});

	timer->options = options;
	pass->timer = timer;
}
