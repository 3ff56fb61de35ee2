#include "translate/runtime/counting/slots.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "translate/exec.h"
#include "translate/runtime/counting/functions.h"
#include "translate/runtime/counting/paths.h"
#include "translate/runtime/support.h"

void *map_shared(const struct process *process, void *address, size_t size, uint64_t offset)
{
	const long result =
		SYSTEM_CALL(mmap, address, size, PROT_READ | PROT_WRITE,
	                    MAP_SHARED | (address ? MAP_FIXED : 0), process->shared_fd, offset);

	if (is_error(result))
		fail("the translator cannot map its counters");
	return (void *)result;
}

/* It goes through a mapping, since the program's ulimit -f would apply to a write. */
static void write_shared(const struct process *process, uint64_t offset, const void *data,
                         size_t size)
{
	const size_t skipped = offset % PAGE_BYTES;
	char *window = map_shared(process, NULL, skipped + size, offset - skipped);

	memcpy(window + skipped, data, size);
	SYSTEM_CALL(munmap, window, skipped + size);
}

/* A length of 0 means all from there on. */
static bool set_lock(int fd, short type, uint32_t slot, uint32_t length)
{
	const struct flock range = {.l_type = type, .l_start = slot, .l_len = length};

	return !SYSTEM_CALL(fcntl, fd, F_SETLK, &range);
}

/* F_OFD_GETLK also reports this process's own locks, which F_SETLK would just grant again. */
static bool lock_if_free(int fd, uint32_t slot)
{
	struct flock range = {.l_type = F_WRLCK, .l_start = slot, .l_len = 1};

	if (SYSTEM_CALL(fcntl, fd, F_OFD_GETLK, &range))
		fail("the translator cannot lock its counters");
	return range.l_type == F_UNLCK && set_lock(fd, F_WRLCK, slot, 1);
}

/* Under -i, a task with NO_SLOT counts into memory that pcount does not see. */
static void map_part(const struct thread *thread, void *part, size_t size, uint64_t start,
                     uint64_t spacing)
{
	if (thread->slot_index == NO_SLOT)
		SYSTEM_CALL(mmap, part, size, PROT_READ | PROT_WRITE,
		            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
	else
		map_shared(thread->process, part, size, start + thread->slot_index * spacing);
}

static void map_slot(struct thread *thread, uint32_t slot)
{
	thread->slot_index = slot;
	thread->slot_owner = thread->process->serial;
	map_part(thread, &thread->slot, SLOT_BYTES, SHARED_SLOTS, SLOT_BYTES);
	if (shared->follows_functions)
		map_part(thread, &thread->calls, sizeof thread->calls, SHARED_CALLS, SLOT_SPACING);
	if (shared->counts_paths)
		map_part(thread, &thread->paths, sizeof thread->paths, SHARED_PATHS, SLOT_SPACING);
}

/* Doubles the number of slots when over half of them in a row are taken. */
static void take_slot(struct thread *thread)
{
	const int fd = thread->process->shared_fd;

	for (uint32_t taken = 0;; taken++) {
		uint32_t count = shared->slot_count;
		const uint32_t slot = shared->next_slot++ % count;

		if (lock_if_free(fd, slot)) {
			map_slot(thread, slot);
			if (!thread->slot.is_relocking)
				return;
			set_lock(fd, F_UNLCK, slot, 1);
		}
		if (taken >= MOST_SLOTS)
			fail("the command has over 65,536 threads at once");
		if (taken >= count / 2 && count < MOST_SLOTS &&
		    atomic_compare_exchange_strong(&shared->slot_count, &count, 2 * count)) {
			shared->next_slot = count;
			taken = 0;
		}
	}
}

void slots_release(struct thread *thread, const struct process *process)
{
	if (thread->slot_owner == process->serial && thread->slot_index != NO_SLOT)
		set_lock(process->shared_fd, F_UNLCK, thread->slot_index, 1);
	thread->slot_owner = 0;
}

/* The calls that the slot's last task or program never returned from end where it did. */
static void end_open_calls(struct thread *thread)
{
	if (shared->follows_functions)
		functions_abandon(thread, CALL_NEVER_RETURNED,
		                  thread->slot.task.end_ns ?: now_ns());
}

static void describe_task(struct thread *thread)
{
	const struct process *process = thread->process;
	struct task_record *task = &thread->slot.task;
	struct message path = message_begin(thread->slot.program, sizeof thread->slot.program);

	message_append(&path, program_path);
	task->thread = (int32_t)SYSTEM_CALL(gettid);
	task->process = process->id;
	task->parent = process->parent;
	task->arguments = process->arguments;
	task->arguments_size = process->arguments_size;
	if (shared->keeps_tasks)
		SYSTEM_CALL(prctl, PR_GET_NAME, task->name);
}

void task_begin(struct thread *thread)
{
	struct task_record *task = &thread->slot.task;

	if (shared->no_inherit && shared->last_serial) {
		map_slot(thread, NO_SLOT);
	} else if (thread->slot_owner != thread->process->serial) {
		lock();
		take_slot(thread);
		unlock();
	}
	end_open_calls(thread);
	if (shared->keeps_tasks && task->serial) {
		const struct task_record ended = slot_task(shared, &thread->slot);

		write_shared(thread->process, SHARED_TASKS + ended.serial * sizeof ended, &ended,
		             sizeof ended);
		task->serial = 0;
		translator_counts_add(&task->counts, &ended.counts, 1);
	}
	task->start_ns = now_ns();
	task->end_ns = 0;
	describe_task(thread);
	if (thread->slot_index != NO_SLOT)
		task->serial = ++shared->last_serial;
	if (shared->counts_paths)
		paths_begin(thread);
}

void task_exec(struct thread *thread, uint32_t slot, const char *arguments, size_t arguments_size)
{
	struct process *process = thread->process;

	if (shared->keeps_tasks) {
		process->arguments = atomic_fetch_add(&shared->text_size, arguments_size);
		process->arguments_size = arguments_size;
		write_shared(process, SHARED_TEXTS + process->arguments, arguments, arguments_size);
	}
	if (slot == NO_SLOT) {
		task_begin(thread);
		return;
	}
	/* The exec has ended the other threads. */
	if (slot)
		set_lock(process->shared_fd, F_UNLCK, 0, slot);
	set_lock(process->shared_fd, F_UNLCK, slot + 1, 0);
	set_lock(process->shared_fd, F_WRLCK, slot, 1);
	map_slot(thread, slot);
	end_open_calls(thread);
	process->parent = thread->slot.task.parent;
	describe_task(thread);
	if (shared->counts_paths)
		paths_begin(thread);
}

void task_end(struct thread *thread)
{
	struct task_record *task = &thread->slot.task;
	char path[64], name[sizeof task->name] = {0};
	struct message text = message_begin(path, sizeof path);

	if (!shared->keeps_tasks)
		return;
	task->end_ns = now_ns();
	message_append(&text, "/proc/self/task/");
	message_append_number(&text, (uint64_t)task->thread, 10);
	message_append(&text, "/comm");

	const long fd = SYSTEM_CALL(open, path, O_RDONLY | O_CLOEXEC);
	const long size = SYSTEM_CALL(read, fd, name, sizeof name);

	SYSTEM_CALL(close, fd);
	if (size > 0) {
		name[size - 1] = '\0';
		memcpy(task->name, name, sizeof name);
	}
}

/* Closing any descriptor of a file drops all of the process's locks on it. */
void slots_close_descriptor(const struct process *process, int old_fd)
{
	for (struct thread *thread = threads; thread; thread = thread->next_thread)
		if (thread->slot_owner == process->serial)
			thread->slot.is_relocking = true;
	SYSTEM_CALL(close, old_fd);
	for (struct thread *thread = threads; thread; thread = thread->next_thread)
		if (thread->slot_owner == process->serial) {
			const struct flock range = {
				.l_type = F_WRLCK, .l_start = thread->slot_index, .l_len = 1};

			if (thread->slot_index != NO_SLOT)
				SYSTEM_CALL(fcntl, process->shared_fd, F_SETLKW, &range);
			thread->slot.is_relocking = false;
		}
}

bool find_program(const struct thread *thread, int32_t process, char *path)
{
	const int fd = thread->process->shared_fd;
	const size_t size = sizeof thread->slot.program;
	uint64_t latest = 0;

	if (process == thread->process->id)
		return memcpy(path, program_path, size);
	for (uint64_t slot = 0; slot < shared->slot_count; slot++) {
		const uint64_t offset = SHARED_SLOTS + slot * SLOT_BYTES;
		struct task_record task = {0};

		SYSTEM_CALL(pread64, fd, &task, sizeof task, offset);
		if (task.thread == process && task.serial > latest) {
			latest = task.serial;
			SYSTEM_CALL(pread64, fd, path, size,
			            offset + offsetof(struct slot, program));
		}
	}
	return latest;
}
