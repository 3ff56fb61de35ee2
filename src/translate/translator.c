/* Makes the shared file, and reads the counts of the command and its tasks from it. */
#include "translate/translator.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "translate/host.h"

/* Linux 6.3 can make a memfd not executable by default. Earlier ones refuse the flag. */
enum { MEMFD_EXECUTABLE = 0x10 };

void *map_shared_file(int fd, uint64_t offset, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	if (memory == MAP_FAILED)
		out_of_memory();
	return memory;
}

static int make_shared_file(struct translator *self, enum cpu_level level)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < SHARED_SIZE)
		return FAIL(EFBIG, "--instrument needs a sparse file in memory: lift ulimit -f");
	self->fd = memfd_create(TRANSLATOR_NAME, MFD_CLOEXEC | MEMFD_EXECUTABLE);
	if (self->fd < 0 && errno == EINVAL)
		self->fd = memfd_create(TRANSLATOR_NAME, MFD_CLOEXEC);
	if (self->fd < 0 || ftruncate(self->fd, SHARED_SIZE))
		return FAIL_ERRNO("--instrument cannot make an executable memfd");
	TRY(write_runtime(self->fd, level));
	self->shared = map_shared_file(self->fd, SHARED_HEADER, sizeof *self->shared);
	self->slots = map_shared_file(self->fd, SHARED_SLOTS, SLOT_BYTES);
	self->slot_count = 1;
	return 0;
}

int translator_open(struct translator **translator, struct arena *arena,
                    const struct translator_options *options)
{
	struct translator *self = ARENA_NEW(arena, struct translator, 1);

	*self = (struct translator){.arena = arena, .fd = -1, .is_on = !options->starts_off};
	*translator = self;
	TRY(make_shared_file(self, options->level));
	self->shared->counts_paths = options->counts_paths;
	self->shared->follows_functions = options->follows_functions;
	self->shared->level = options->level;
	self->shared->keeps_tasks = options->keeps_tasks || options->follows_functions;
	self->shared->no_inherit = options->no_inherit;
	self->shared->slot_count = 1;
	self->shared->counter_count = EVENT_COUNTERS;
	return 0;
}

int translator_descriptor(const struct translator *translator)
{
	return translator->fd;
}

void map_new_slots(struct translator *self)
{
	const size_t count = MIN(self->shared->slot_count, MOST_SLOTS);

	if (count <= self->slot_count)
		return;
	self->slots = mremap((void *)self->slots, self->slot_count * SLOT_BYTES, count * SLOT_BYTES,
	                     MREMAP_MAYMOVE);
	if (self->slots == MAP_FAILED)
		out_of_memory();
	self->slot_count = count;
}

static void add_total(struct translator *self, struct translator_counts *sum, int sign)
{
	struct translator_counts total = {0};

	map_new_slots(self);
	for (size_t i = 0; i < self->slot_count; i++)
		if (self->slots[i].task.start_ns)
			add_slot(&total, self->shared, &self->slots[i]);
	translator_counts_add(sum, &total, sign);
}

void translator_read(struct translator *translator, struct translator_counts *counts)
{
	*counts = translator->switched;
	if (translator->is_on)
		add_total(translator, counts, 1);
}

/* Serial number N is at N - 1. A record leaves its slot when another task takes the slot. */
static size_t read_task_records(struct translator *self, struct arena *arena,
                                struct task_record **list)
{
	const size_t count = self->shared->keeps_tasks ? self->shared->last_serial : 0;
	struct task_record *records = *list = ARENA_NEW(arena, struct task_record, count);

	map_new_slots(self);
	for (size_t i = 0; i < self->slot_count; i++) {
		const uint64_t serial = self->slots[i].task.serial;

		if (!serial || serial > count)
			continue;
		records[serial - 1] = slot_task(self->shared, &self->slots[i]);
		if (self->slots[i].task.serial != serial)
			records[serial - 1].serial = 0;
	}
	for (size_t i = 0; i < count; i++)
		if (!records[i].serial &&
		    pread(self->fd, &records[i], sizeof *records,
		          (off_t)(SHARED_TASKS + (i + 1) * sizeof *records)) < 0)
			records[i].serial = 0;
	return count;
}

void translator_switch(struct translator *translator, bool on)
{
	if (on == translator->is_on)
		return;

	SCRATCH_ARENA(arena);
	struct task_record *records;
	const size_t count = read_task_records(translator, &arena, &records);

	translator->is_on = on;
	add_total(translator, &translator->switched, on ? -1 : 1);
	while (translator->switched_task_count < count)
		(void)ARENA_PUSH(translator->arena, translator->switched_tasks,
		                 translator->switched_task_count);
	for (size_t i = 0; i < count; i++)
		translator_counts_add(&translator->switched_tasks[i], &records[i].counts,
		                      on ? -1 : 1);
}

struct strings translator_arguments(const struct translator *self, const struct task_record *task)
{
	const size_t size = MIN(task->arguments_size, INT_MAX);
	char *text = ARENA_NEW(self->arena, char, size + 1);
	struct strings arguments = {0};

	if (pread(self->fd, text, size, (off_t)(SHARED_TEXTS + task->arguments)) == (ssize_t)size)
		for (const char *word = text; word < text + size; word += strlen(word) + 1)
			*ARENA_PUSH(self->arena, arguments.items, arguments.count) = word;
	return arguments;
}

size_t translator_tasks(struct translator *self, struct task_record **tasks)
{
	const size_t record_count = read_task_records(self, self->arena, tasks);
	size_t count = 0;

	for (size_t i = 0; i < record_count; i++) {
		struct task_record task = (*tasks)[i];

		if (!self->is_on)
			task.counts = (struct translator_counts){0};
		if (i < self->switched_task_count)
			translator_counts_add(&task.counts, &self->switched_tasks[i], 1);
		if (task.serial)
			(*tasks)[count++] = task;
	}
	return count;
}

static const char *copy_message(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strnlen(text, MESSAGE_BYTES));
}

struct translator_outcome translator_outcome(struct translator *translator)
{
	struct arena *arena = translator->arena;
	const struct shared_header *shared = translator->shared;
	struct translator_outcome outcome = {.is_layout_fixed = shared->is_layout_fixed};
	struct strings *list = &outcome.untranslated;

	if (shared->has_failed)
		outcome.failure = copy_message(arena, shared->failure);
	for (size_t i = 0; i < MOST_UNTRANSLATED; i++)
		if (shared->untranslated[i].is_used)
			*ARENA_PUSH(arena, list->items, list->count) =
				copy_message(arena, shared->untranslated[i].text);
	if (shared->untranslated_count > list->count)
		*ARENA_PUSH(arena, list->items, list->count) = "others";
	return outcome;
}

void translator_close(struct translator *translator)
{
	if (!translator)
		return;
	if (translator->shared) {
		munmap(translator->shared, sizeof *translator->shared);
		munmap((void *)translator->slots, translator->slot_count * SLOT_BYTES);
	}
	if (translator->fd >= 0)
		close(translator->fd);
}
