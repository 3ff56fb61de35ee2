/* The collector for --function under --instrument. It finds the names, and sums the calls. */
#include <elf.h>
#include <string.h>

#include "base/error.h"
#include "collect/function_search.h"
#include "collect/translated.h"
#include "translate/calls.h"

struct translated_functions {
	struct collector collector;
	struct call_listener listener;
	struct call_service *service;
	struct function_search search;
	struct region_options options;
	struct region_totals *totals;
	struct scaled_count *counts;
	const char *failure;

	/* Unless each call matters, those of one function and thread in a row are added up first.
	 */
	struct translator_call batch;
	size_t batch_slot;
	uint64_t batch_calls;
};

static struct translated_functions *owner_of(struct call_listener *listener)
{
	return (void *)((char *)listener - offsetof(struct translated_functions, listener));
}

struct hook_list {
	struct call_hook *hooks;
	size_t count, room;
};

static int add_hook(struct hook_list *list, struct call_hook hook)
{
	if (list->count == list->room)
		return FAIL(E2BIG, "the names match over %zu symbols", list->room);
	list->hooks[list->count++] = hook;
	return 0;
}

static int find_function(struct function_search *search, size_t function, struct image *image,
                         struct hook_list *list)
{
	const char *name = search->names.items[function];
	const struct matches matches = image_find(image, name);
	struct wanted_function *wanted = &search->wanted[function];

	for (const struct match *match = matches.items; match < matches.items + matches.count;
	     match++) {
		struct call_hook hook = {.address = match->symbol.address};

		*(match->symbol.kind == SYMBOL_INDIRECT ? &hook.resolved : &hook.entered) =
			1ULL << function;
		TRY(function_search_add(search, function, match));
		TRY(add_hook(list, hook));
	}
	/* Of a script's programs, one that has symbols is most likely the one that was meant. */
	if (!wanted->symbols.count && (!wanted->absence || !image->program->elf.is_stripped)) {
		TRY(refuse_go(image->program, name));
		image_explain_absence(image, name);
		wanted->absence = arena_strdup(search->arena, error_message());
	}
	return 0;
}

static int search_image(struct function_search *search, struct image *image, struct hook_list *list)
{
	for (size_t i = 0; i < search->names.count; i++)
		TRY(find_function(search, i, image, list));
	for (size_t i = 0; i < LENGTH(stack_switches); i++) {
		const struct matches matches = image_find_exactly(image, stack_switches[i]);

		for (size_t j = 0; j < matches.count; j++)
			TRY(add_hook(list,
			             (struct call_hook){.address = matches.items[j].symbol.address,
			                                .switches_stack = true}));
	}
	search->has_succeeded = true;
	return 0;
}

static size_t find_hooks(struct call_listener *listener, pid_t process, uint64_t program_entry,
                         struct call_hook *hooks, size_t room)
{
	struct translated_functions *self = owner_of(listener);
	struct hook_list list = {hooks, 0, room};
	struct image image;
	const int opened = image_open(process, program_entry, EM_X86_64, &image);
	/* A process that was killed while it waited has no code left, and misses no calls. */
	const int error = opened == -ENOENT ? 0 : opened ?: search_image(&self->search, &image, &list);

	if (error && !self->failure)
		self->failure = arena_format(self->search.arena, "--function: %s", error_message());
	image_close(&image);
	return list.count;
}

static void add_batch(struct translated_functions *self)
{
	const struct pass *pass = self->collector.pass;
	const struct translator_call *batch = &self->batch;
	char thread_name[sizeof batch->name + 1] = {0};
	const struct caller caller = {batch->thread,
	                              memcpy(thread_name, batch->name, sizeof batch->name),
	                              self->batch_slot};

	if (!self->batch_calls)
		return;

	const char *name = self->search.names.items[batch->function];

	schedule_translate(pass->plan->schedule, &batch->counts, batch->elapsed_ns, self->counts);
	if (self->options.statistics)
		region_totals_add_call(self->totals, name, &caller, batch->elapsed_ns, self->counts,
		                       NULL);
	else
		region_totals_add(self->totals, name, &caller,
		                  &(struct calls){self->batch_calls, batch->elapsed_ns,
		                                  .counts = self->counts});
	self->batch_calls = 0;
}

static void add_call(struct call_listener *listener, size_t slot,
                     const struct translator_call *call)
{
	struct translated_functions *self = owner_of(listener);
	struct result *result = self->collector.pass->result;
	struct translator_call *batch = &self->batch;

	if (call->function >= self->search.names.count)
		return;

	const char *name = self->search.names.items[call->function];

	if (call->ending == CALL_END_MISSED)
		mark_function(result, region_totals_row(self->totals, name), missed_end_text);
	if (call->ending == CALL_NEVER_RETURNED)
		NOTE(result, NOTE_FUNCTION, .subject = name, .cause = never_returned_text);
	if (self->options.statistics || call->function != batch->function ||
	    call->thread != batch->thread)
		add_batch(self);
	if (self->batch_calls++) {
		batch->elapsed_ns += call->elapsed_ns;
		translator_counts_add(&batch->counts, &call->counts, 1);
	} else {
		*batch = *call;
		self->batch_slot = slot;
	}
}

static int open_service(struct collector *collector)
{
	struct translated_functions *self = (struct translated_functions *)collector;
	struct pass *pass = collector->pass;
	const size_t event_count = pass->result->event_count;

	self->counts = ARENA_NEW(pass->arena, struct scaled_count, event_count);
	for (size_t i = 0; i < event_count; i++)
		self->counts[i].value = NAN;
	self->totals = region_totals_begin(pass->result, self->options);
	for (size_t i = 0; i < self->search.names.count; i++)
		region_totals_row(self->totals, self->search.names.items[i]);
	collector->fd = call_service_open(&self->service, pass->translator, &self->listener);
	return MIN(collector->fd, 0);
}

static void serve(struct collector *collector)
{
	call_service_run(((struct translated_functions *)collector)->service);
}

static void check_names(struct collector *collector)
{
	const struct translated_functions *self = (struct translated_functions *)collector;
	struct pass *pass = collector->pass;

	if (self->failure)
		pass->failure = self->failure;
	else if (function_search_check(&self->search))
		pass->failure = arena_strdup(pass->arena, error_message());
}

static void finish(struct collector *collector)
{
	struct translated_functions *self = (struct translated_functions *)collector;
	struct result *result = collector->pass->result;
	const struct rows marked = rows_of_kind(result->arena, &result->rows, ROW_REGION);

	if (!self->search.has_succeeded) {
		NOTE(result, NOTE_FUNCTIONS_NOT_SEARCHED);
		return;
	}
	call_service_finish(self->service);
	add_batch(self);
	if (translator_outcome(collector->pass->translator).untranslated.count)
		for (size_t i = 0; i < self->search.names.count; i++)
			mark_function(result,
			              region_totals_row(self->totals, self->search.names.items[i]),
			              "a program ran without the translator");
	function_search_finish(&self->search, result,
	                       region_totals_end(self->totals, collector->pass->plan->access, NULL),
	                       marked);
}

static void close_service(struct collector *collector)
{
	call_service_close(((struct translated_functions *)collector)->service);
}

int translated_functions_add(struct pass *pass, const struct strings *names,
                             struct region_options options)
{
	const struct collector calls = {.open = open_service,
	                                .ready = serve,
	                                .stop = check_names,
	                                .finish = finish,
	                                .close = close_service};
	struct translated_functions *self = collector_add(pass, sizeof *self, calls);

	self->listener = (struct call_listener){find_hooks, add_call};
	self->options = options;
	return function_search_init(&self->search, pass->arena, names);
}
