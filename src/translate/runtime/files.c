#include "translate/runtime/files.h"

#include <fcntl.h>
#include <unistd.h>

#include "translate/runtime/counting/slots.h"
#include "translate/runtime/support.h"
#include "translate/runtime/syscalls.h"

struct directory_entry {
	uint64_t inode, offset;
	uint16_t size;
	uint8_t type;
	char name[];
};

long move_shared_descriptor(struct process *process)
{
	long moved = -EMFILE;

	lock();

	const int old_fd = process->shared_fd;

	for (int fd = old_fd - 1; moved < 0 && fd > STDERR_FILENO; fd--)
		moved = SYSTEM_CALL(fcntl, old_fd, F_DUPFD, fd);
	if (moved >= 0) {
		process->shared_fd = (int)moved;
		slots_close_descriptor(process, old_fd);
	}
	unlock();
	return MIN(moved, 0);
}

long close_range_but_shared(const struct thread *thread, uint32_t first, uint32_t last, long flags)
{
	const uint32_t fd = (uint32_t)thread->process->shared_fd;
	long error = 0;

	if (fd < first || fd > last)
		return SYSTEM_CALL(close_range, first, last, flags);
	if (first < fd)
		error = SYSTEM_CALL(close_range, first, fd - 1, flags);
	if (!error && last > fd)
		error = SYSTEM_CALL(close_range, fd + 1, last, flags);
	return error;
}

static bool is_link_to_shared_file(int folder, const char *path)
{
	char target[sizeof TRANSLATOR_FILE] = {0};

	SYSTEM_CALL(readlinkat, folder, path, target, sizeof target - 1);
	return starts_with(target, TRANSLATOR_FILE);
}

long getdents_but_shared(const struct thread *thread, int fd, char *entries, size_t size)
{
	const long filled = SYSTEM_CALL(getdents64, fd, entries, size);

	for (long at = 0; at < filled;) {
		const struct directory_entry *entry =
			(const struct directory_entry *)(entries + at);
		const char *digits = entry->name;
		const long next = at + entry->size;

		if (take_number(&digits, 10) == (uint64_t)thread->process->shared_fd &&
		    is_link_to_shared_file(fd, entry->name)) {
			const long left = filled - entry->size;

			memmove(entries + at, entries + next, (size_t)(filled - next));
			/* An empty result would mean the end of the folder. */
			return left ? left : SYSTEM_CALL(getdents64, fd, entries, size);
		}
		at = next;
	}
	return filled;
}

void add_descriptor_path(struct message *text, int fd)
{
	message_append(text, "/proc/self/fd/");
	message_append_number(text, (uint64_t)fd, 10);
}

size_t read_descriptor_path(int fd, char *path, size_t size)
{
	char link[64];
	struct message text = message_begin(link, sizeof link);

	if (fd == AT_FDCWD)
		message_append(&text, "/proc/self/cwd");
	else
		add_descriptor_path(&text, fd);

	const long result = SYSTEM_CALL(readlink, link, path, size - 1), length = MAX(result, 0);

	path[length] = '\0';
	return (size_t)length;
}

/* The number at the end of a text, or 0. */
static int32_t final_number(const char *text, const char *end)
{
	while (end > text && end[-1] >= '0' && end[-1] <= '9')
		end--;
	return (int32_t)take_number(&end, 10);
}

bool resolve_exe_link(const struct thread *thread, int folder, char path[PAGE_BYTES])
{
	const size_t length = strlen(path);
	const char *name = path + length - MIN(length, strlen("exe"));
	char target[64];

	if (!starts_with(name, "exe") || !is_link_to_shared_file(folder, path))
		return false;

	const int32_t process =
		name > path ? final_number(path, name - 1)
			    : final_number(target, target + read_descriptor_path(folder, target,
	                                                                         sizeof target));

	return find_program(thread, process ? process : thread->process->id, path);
}
