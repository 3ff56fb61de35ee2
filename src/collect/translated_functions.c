/*
 * The collector for --function under --instrument, which needs no ptrace. It tells the command's
 * threads where the functions are, and sums the calls that they send. See translate/shared_calls.h.
 */
#include <elf.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "collect/function_search.h"
#include "collect/translated.h"
#include "sys/clock.h"
#include "translate/host.h"
#include "translate/shared_calls.h"

struct translated_functions {
	struct collector collector; /* its descriptor is an eventfd */
	struct translator *translator;
	struct slot_calls **slots;
	size_t slot_count;
	pthread_t waiter;
	atomic_bool has_waiter;

	struct function_search search;
	struct region_options options;
	struct region_totals *totals;
	struct scaled_count *counts;
	const char *failure;

	/* Without statistics, a thread's calls of one function in a row are added up first. */
	struct translator_call batch;
	size_t batch_slot;
	uint64_t batch_calls;
};

static int add_hook(struct slot_calls *calls, struct call_hook hook)
{
	const uint32_t count = calls->hook_count;

	if (count >= MOST_HOOKS)
		return FAIL(E2BIG, "the names match over %d symbols", MOST_HOOKS);
	calls->hooks[count] = hook;
	calls->hook_count = count + 1;
	return 0;
}

static int find_function(struct function_search *search, size_t function, struct image *image,
                         struct slot_calls *calls)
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
		TRY(add_hook(calls, hook));
	}
	/* Of a script's programs, one that has symbols is most likely the one that was meant. */
	if (!wanted->symbols.count && (!wanted->absence || !image->program->elf.is_stripped)) {
		TRY(refuse_go(image->program, name));
		image_explain_absence(image, name);
		wanted->absence = arena_strdup(search->arena, error_message());
	}
	return 0;
}

static int search_image(struct function_search *search, struct image *image,
                        struct slot_calls *calls)
{
	for (size_t i = 0; i < search->names.count; i++)
		TRY(find_function(search, i, image, calls));
	for (size_t i = 0; i < LENGTH(stack_switches); i++) {
		const struct matches matches = image_find_exactly(image, stack_switches[i]);

		for (size_t j = 0; j < matches.count; j++)
			TRY(add_hook(calls,
			             (struct call_hook){.address = matches.items[j].symbol.address,
			                                .switches_stack = true}));
	}
	search->has_succeeded = true;
	return 0;
}

/* The kernel names the holder of the slot's lock, as pcount's PID namespace knows it. */
static pid_t process_of_slot(const struct translator *translator, size_t slot)
{
	struct flock range = {.l_type = F_WRLCK, .l_start = (off_t)slot, .l_len = 1};

	fcntl(translator->fd, F_GETLK, &range);
	return range.l_pid;
}

static void find_hooks(struct translated_functions *self, size_t slot)
{
	struct slot_calls *calls = self->slots[slot];
	struct image image;
	const int opened = image_open(process_of_slot(self->translator, slot), calls->program_entry,
	                              EM_X86_64, &image);
	/* A process that was killed while it waited has no code left, and misses no calls. */
	const int error = opened == -ENOENT ? 0 : opened ?: search_image(&self->search, &image, calls);

	if (error && !self->failure)
		self->failure = arena_format(self->search.arena, "--function: %s", error_message());
	image_close(&image);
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

static void add_call(struct translated_functions *self, size_t slot,
                     const struct translator_call *call)
{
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

static void wake(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

/* The command can only wake a futex, which poll() cannot wait for. So a thread passes it on. */
static void *pass_wakeups_on(void *context)
{
	struct translated_functions *self = context;
	_Atomic uint32_t *wakeups = &self->translator->shared->wakeups;

	for (uint32_t seen = *wakeups; self->has_waiter; seen = *wakeups) {
		eventfd_write(self->collector.fd, 1);
		syscall(SYS_futex, wakeups, FUTEX_WAIT, seen, NULL);
	}
	return NULL;
}

static int start_listening(struct collector *collector)
{
	struct translated_functions *self = (struct translated_functions *)collector;
	struct pass *pass = collector->pass;
	const struct flock range = {.l_type = F_WRLCK, .l_start = LISTENER_LOCK, .l_len = 1};

	self->translator = pass->translator;
	self->counts = ARENA_NEW(pass->arena, struct scaled_count, pass->result->event_count);
	for (size_t i = 0; i < pass->result->event_count; i++)
		self->counts[i].value = NAN;
	self->totals = region_totals_begin(pass->result, self->options);
	for (size_t i = 0; i < self->search.names.count; i++)
		region_totals_row(self->totals, self->search.names.items[i]);
	collector->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (collector->fd < 0 || fcntl(self->translator->fd, F_SETLK, &range))
		return FAIL_ERRNO("--function cannot listen to the command");
	self->has_waiter = true;
	if ((errno = pthread_create(&self->waiter, NULL, pass_wakeups_on, self))) {
		self->has_waiter = false;
		return FAIL_ERRNO("--function cannot start a thread");
	}
	return 0;
}

static void serve_slot(struct translated_functions *self, size_t slot)
{
	struct slot_calls *calls = self->slots[slot];
	const bool is_waiting = calls->is_waiting;
	const uint64_t written = calls->written;

	for (uint64_t i = MAX(calls->read, written - MIN(written, CALL_RING)); i < written; i++)
		add_call(self, slot, &calls->ring[i % CALL_RING]);
	calls->read = written;
	if (!is_waiting)
		return;
	calls->hook_count = 0;
	if (calls->program_entry)
		find_hooks(self, slot);
	calls->is_waiting = false;
	wake(&calls->is_waiting);
}

static void serve(struct collector *collector)
{
	struct translated_functions *self = (struct translated_functions *)collector;
	eventfd_t wakeups;

	eventfd_read(collector->fd, &wakeups);
	map_new_slots(self->translator);
	while (self->slot_count < self->translator->slot_count) {
		const uint64_t offset = SHARED_CALLS + self->slot_count * SLOT_SPACING;

		*ARENA_PUSH(collector->pass->arena, self->slots, self->slot_count) =
			map_shared_file(self->translator->fd, offset, sizeof **self->slots);
	}
	for (size_t i = 0; i < self->slot_count; i++)
		serve_slot(self, i);
}

static void add_calls_in_progress(struct translated_functions *self)
{
	for (size_t i = 0; i < self->slot_count; i++) {
		const struct slot *slot = &self->translator->slots[i];
		struct translator_call call = {.ending = CALL_NEVER_RETURNED};

		for (uint64_t set = self->slots[i]->inside; set; set &= set - 1) {
			read_call(slot, self->slots[i], (unsigned)__builtin_ctzll(set),
			          slot->task.end_ns ?: monotonic_ns(), &call);
			add_call(self, i, &call);
		}
	}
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
	serve(collector);
	add_calls_in_progress(self);
	add_batch(self);
	if (self->translator->shared->untranslated_count)
		for (size_t i = 0; i < self->search.names.count; i++)
			mark_function(result,
			              region_totals_row(self->totals, self->search.names.items[i]),
			              "a program ran without the translator");
	function_search_finish(&self->search, result,
	                       region_totals_end(self->totals, collector->pass->plan->access, NULL),
	                       marked);
}

static void stop_listening(struct collector *collector)
{
	struct translated_functions *self = (struct translated_functions *)collector;

	if (atomic_exchange(&self->has_waiter, false)) {
		self->translator->shared->wakeups++;
		wake(&self->translator->shared->wakeups);
		pthread_join(self->waiter, NULL);
	}
	for (size_t i = 0; i < self->slot_count; i++)
		munmap(self->slots[i], sizeof **self->slots);
	collector_close_fd(collector);
}

int translated_functions_add(struct pass *pass, const struct strings *names,
                             struct region_options options)
{
	const struct collector calls = {.open = start_listening,
	                                .ready = serve,
	                                .stop = check_names,
	                                .finish = finish,
	                                .close = stop_listening};
	struct translated_functions *self = collector_add(pass, sizeof *self, calls);

	self->options = options;
	return function_search_init(&self->search, pass->arena, names);
}
