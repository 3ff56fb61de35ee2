/* A model of the scheduler gives both the readings of a thread and its true times. */
#include "check.h"
#include "collect/profile/thread_states.h"

enum { STEP_NS = 50000, STEPS_PER_TICK = 80, STEPS_PER_READING = 90, ID = 7 };

struct model {
	struct thread_states states;
	enum thread_state state;
	uint64_t now_ns, truth_ns[THREAD_STATES], longest_wait_ns;
	struct thread_reading sums;
};

static void on_blocked(void *context, struct followed_thread *thread, uint32_t stack, uint64_t ns)
{
	struct model *model = context;

	(void)thread, (void)stack;
	model->longest_wait_ns = MAX(model->longest_wait_ns, ns);
}

static void send(struct model *model, uint32_t type)
{
	const struct {
		struct task_ids ids;
		struct thread_reading reading;
	} body = {{ID, ID}, model->sums};

	thread_states_apply(&model->states,
	                    &(struct record){.words = (const void *)&body,
	                                     .type = type,
	                                     .task = body.ids,
	                                     .time_ns = model->now_ns},
	                    model->now_ns);
}

static void begin(struct model *model)
{
	*model = (struct model){
		.states = {.follows_forks = true, .on_blocked = on_blocked, .context = model}};
	send(model, PERF_RECORD_FORK);
	send(model, RECORD_THREAD_READING);
}

/* The kernel updates its sums at the end of a spell, and that of running also at each tick. */
static void spend(struct model *model, enum thread_state state, uint64_t steps)
{
	model->sums.is_blocked = state == THREAD_BLOCKED;
	model->sums.blocks += model->sums.is_blocked;
	while (steps--) {
		model->truth_ns[state] += STEP_NS;
		model->now_ns += STEP_NS;
		if (model->now_ns / STEP_NS % STEPS_PER_TICK == 0)
			model->sums.running_ns = model->truth_ns[THREAD_RUNNING];
		if (model->now_ns / STEP_NS % STEPS_PER_READING == 0)
			send(model, RECORD_THREAD_READING);
	}
	model->sums.running_ns = model->truth_ns[THREAD_RUNNING];
	model->sums.runnable_ns = model->truth_ns[THREAD_RUNNABLE];
}

TEST(readings_give_each_state_within_the_bound)
{
	for (int round = 0; round < 300; round++) {
		const uint64_t longest[] = {1 + random_below(400), 1 + random_below(100),
		                            1 + random_below(400)};
		struct model model;
		uint64_t sum_ns = 0;

		begin(&model);
		for (int i = 0; i < 200; i++) {
			if (random_below(2))
				spend(&model, THREAD_BLOCKED,
				      1 + random_below(longest[THREAD_BLOCKED]));
			spend(&model, THREAD_RUNNABLE, random_below(longest[THREAD_RUNNABLE]));
			spend(&model, THREAD_RUNNING, 1 + random_below(longest[THREAD_RUNNING]));
		}
		send(&model, PERF_RECORD_EXIT);

		const struct state_times times = model.states.times;

		thread_states_free(&model.states);
		CHECK(times.error_ns < 30 * NS_PER_MS);
		for (enum thread_state state = 0; state < THREAD_STATES; state++) {
			CHECK(MAX(times.ns[state], model.truth_ns[state]) -
			              MIN(times.ns[state], model.truth_ns[state]) <=
			      times.error_ns);
			sum_ns += times.ns[state];
		}
		CHECK_EQUAL(sum_ns, model.now_ns);
	}
}

TEST(a_long_wait_between_readings_stays_in_one_piece)
{
	struct model model;

	begin(&model);
	spend(&model, THREAD_RUNNING, 130);
	spend(&model, THREAD_BLOCKED, 1000);
	spend(&model, THREAD_RUNNING, 70);
	model.sums.is_last = true;
	send(&model, RECORD_THREAD_READING);
	thread_states_free(&model.states);
	CHECK_NEAR((double)model.longest_wait_ns / STEP_NS / 1000, 1, 0.08);
}
