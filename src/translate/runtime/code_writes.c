#include "translate/runtime/code_writes.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "translate/runtime/files.h"
#include "translate/runtime/mappings.h"
#include "translate/runtime/proc_maps.h"
#include "translate/runtime/support.h"

enum { MAPPED_PRIVATELY = 1, MAPPED_FOR_WRITING = 2 };

/* How files have been mapped, by the low bits of their inodes. A collision only costs time. */
static uint8_t file_uses[1 << 14];
/* A descriptor needs no check if its entry is the generation. Mapping a file begins a new one. */
static _Atomic uint32_t generation = 1, checked[1 << 16];

static bool mark_if_of_file(const struct mapping *mapping, uint64_t inode)
{
	if (mapping->inode == inode)
		mappings_mark_shared(mapping->range);
	return false;
}

/* From now on, the file's code is compared with its translation each time it runs. */
static void mark_mappings_of(uint64_t inode)
{
	static struct mapping mapping;

	if (visit_mappings(&mapping, mark_if_of_file, inode) != -ESRCH)
		mappings_mark_shared((struct range){0, UINT64_MAX});
}

void follow_file_mapping(int fd, long protection, bool is_shared)
{
	struct stat file = {0};

	if ((is_shared && !(protection & PROT_WRITE)) || SYSTEM_CALL(fstat, fd, &file))
		return;

	uint8_t *uses = &file_uses[file.st_ino % LENGTH(file_uses)];

	generation++;
	*uses |= is_shared ? MAPPED_FOR_WRITING : MAPPED_PRIVATELY;
	if (*uses == (MAPPED_FOR_WRITING | MAPPED_PRIVATELY))
		mark_mappings_of(file.st_ino);
}

static bool is_process_memory(int fd, const struct stat *file)
{
	char path[128];

	if (file->st_mode != (S_IFREG | S_IRUSR | S_IWUSR) || file->st_size)
		return false;

	const size_t length = read_descriptor_path(fd, path, sizeof path);

	return starts_with(path, "/proc/") && starts_with(path + length - strlen("/mem"), "/mem");
}

bool prepare_for_write(const struct thread *thread, uint32_t fd)
{
	/* A child of vfork shares this memory, but has descriptors of its own. */
	const bool has_entry = fd < LENGTH(checked) && !thread->is_vfork_child;
	const uint32_t now = generation;

	if (has_entry && checked[fd] == now)
		return false;

	struct stat file = {0};

	if (SYSTEM_CALL(fstat, fd, &file))
		return false;
	if (is_process_memory((int)fd, &file))
		return true;
	if (S_ISREG(file.st_mode) &&
	    file_uses[file.st_ino % LENGTH(file_uses)] & MAPPED_PRIVATELY) {
		lock();
		mark_mappings_of(file.st_ino);
		unlock();
	}
	if (has_entry)
		checked[fd] = now;
	return false;
}

long write_to_memory(long number, const long *a)
{
	const bool has_offset = number != SYS_write && number != SYS_writev && a[3] != -1;

	lock();

	const long start = has_offset ? a[3] : SYSTEM_CALL(lseek, a[0], 0, SEEK_CUR);
	const long written = system_call(number, a[0], a[1], a[2], a[3], a[4], a[5]);

	if (written > 0)
		drop_translations((uint64_t)start, (uint64_t)(start + written));
	unlock();
	return written;
}

void forget_descriptors(uint32_t first, uint32_t last)
{
	if (first != last)
		generation++;
	else if (first < LENGTH(checked))
		checked[first] = 0;
}
