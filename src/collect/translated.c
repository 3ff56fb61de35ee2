/*
 * The translator as a source of counts, for --instrument. The child finds it in pass->translator,
 * and executes the command through it.
 */
#include <assert.h>
#include <string.h>

#include "base/number_map.h"
#include "collect/breakdown.h"
#include "collect/source.h"
#include "collect/tasks/tasks.h"
#include "collect/translated.h"
#include "sys/clock.h"
#include "translate/host.h"

struct pause {
	uint64_t start_ns, end_ns;
};

struct translated {
	struct source source;
	struct translated_options options;
	struct translator_counts previous;
	struct scaled_count *counts;
	struct pause *pauses; /* those of --control that have ended */
	size_t pause_count;
};

static int open_translator(struct collector *self)
{
	struct translated *translated = (struct translated *)self;
	struct pass *pass = self->pass;

	/* The translator knows no CPUs, and a command's tasks have no rows in the intervals. */
	assert(!pass->interval_rows.count);
	translated->counts = ARENA_NEW(pass->arena, struct scaled_count, pass->result->event_count);
	return translator_open(&pass->translator, pass->arena, &translated->options.translator);
}

static bool can_count(const struct source *self, size_t event)
{
	return schedule_events(self->collector.pass->plan->schedule)[event].is_translated;
}

static void switch_translator(struct collector *self, bool on)
{
	struct translated *translated = (struct translated *)self;
	const struct pass *pass = self->pass;

	translator_switch(pass->translator, on);
	if (on && pass->paused_ns)
		*ARENA_PUSH(pass->arena, translated->pauses, translated->pause_count) =
			(struct pause){pass->paused_ns, monotonic_ns()};
}

static const struct scaled_count *read_counts(struct source *self,
                                              const struct read_request *request)
{
	struct translated *translated = (struct translated *)self;
	const struct pass *pass = self->collector.pass;
	uint64_t *previous = translated->previous.events;
	struct translator_counts now, difference;

	translator_read(pass->translator, &now);
	for (size_t i = 0; i < TRANSLATOR_EVENTS; i++) {
		difference.events[i] = now.events[i] - MIN(previous[i], now.events[i]);
		previous[i] += difference.events[i];
	}
	schedule_translate(pass->plan->schedule, &difference, request->duration_ns,
	                   translated->counts);
	return translated->counts;
}

static void check_failure(struct collector *self)
{
	struct pass *pass = self->pass;

	pass->failure = translator_outcome(pass->translator).failure ?: pass->failure;
}

/* Adds the later pauses back, since pass_counted_ns() subtracts all pauses so far. */
static uint64_t counted_ns(const struct translated *translated, uint64_t time_ns)
{
	uint64_t later_ns = 0;

	for (size_t i = 0; i < translated->pause_count; i++) {
		const struct pause pause = translated->pauses[i];

		later_ns += pause.end_ns - MIN(MAX(time_ns, pause.start_ns), pause.end_ns);
	}
	return pass_counted_ns(translated->source.collector.pass, time_ns + later_ns);
}

static struct task *make_task(const struct translated *translated, const struct task_record *thread)
{
	const struct pass *pass = translated->source.collector.pass;
	const size_t event_count = pass->result->event_count;
	struct task *task = ARENA_NEW(pass->arena, struct task, 1);

	*task = (struct task){.id = thread->thread,
	                      .parent_id = thread->parent,
	                      .arguments = ARENA_NEW(pass->arena, struct strings, 1),
	                      .start_ns = counted_ns(translated, thread->start_ns),
	                      .end_ns = counted_ns(translated, thread->end_ns ?: monotonic_ns()),
	                      .counts = ARENA_NEW(pass->arena, struct scaled_count, event_count)};
	memcpy(task->name, thread->name, sizeof task->name - 1);
	if (thread->thread == thread->process)
		*task->arguments = translator_arguments(pass->translator, thread);
	for (size_t i = 0; i < event_count; i++)
		task->counts[i].value = NAN;
	schedule_translate(pass->plan->schedule, &thread->counts, task->end_ns - task->start_ns,
	                   task->counts);
	return task;
}

static void add_task_rows(const struct translated *translated)
{
	const struct pass *pass = translated->source.collector.pass;
	struct task_record *threads;
	const size_t count = translator_tasks(pass->translator, &threads);
	struct task **tasks = ARENA_NEW(pass->arena, struct task *, count);
	struct number_map leaders = {0};

	for (size_t i = 0; i < count; i++) {
		const uint64_t process = (uint64_t)threads[i].process;

		tasks[i] = make_task(translated, &threads[i]);
		if (threads[i].thread == threads[i].process || !number_map_get(&leaders, process))
			number_map_put(&leaders, process, tasks[i]);
		tasks[i]->root = tasks[i]->leader = number_map_get(&leaders, process);
	}
	number_map_free(&leaders);
	breakdown_add_task_list(pass, translated->options.row_kinds, tasks, count, false);
}

static void finish(struct collector *self)
{
	const struct translated *translated = (struct translated *)self;
	struct result *result = self->pass->result;
	const struct translator_outcome outcome = translator_outcome(self->pass->translator);

	result->instrumentation.is_layout_fixed = outcome.is_layout_fixed;
	for (size_t i = 0; i < outcome.untranslated.count; i++)
		NOTE(result, NOTE_UNTRANSLATED, .subject = outcome.untranslated.items[i]);
	for (size_t i = 0; outcome.untranslated.count && i < result->event_count; i++)
		if (can_count(&translated->source, i))
			result->total->cells[i].flaws |= FLAW_PARTIAL;
	if (translated->options.row_kinds && self->pass->begin_ns)
		add_task_rows(translated);
}

static void close_translator(struct collector *self)
{
	translator_close(self->pass->translator);
}

void translated_add(struct pass *pass, struct translated_options options)
{
	const struct source calls = {.collector = {.open = open_translator,
	                                           .on_switch = switch_translator,
	                                           .stop = check_failure,
	                                           .finish = finish,
	                                           .close = close_translator},
	                             .can_count = can_count,
	                             .read = read_counts};
	struct translated *translated = source_add(pass, sizeof *translated, calls);

	translated->options = options;
	translated->options.translator.keeps_tasks |= options.row_kinds != 0;
}
