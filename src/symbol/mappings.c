#include "symbol/mappings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/files.h"

/* "start-end r-xp offset device inode /path" */
static bool parse_code_mapping(const char *line, struct mapped_file *file)
{
	char *at;

	*file = (struct mapped_file){.path = strchr(line, '/')};
	if (!file->path)
		return false;
	file->start = strtoull(line, &at, 16);
	file->end = strtoull(at + 1, &at, 16);
	file->offset = strtoull(at + strlen(" r-xp"), NULL, 16);
	return at[strlen(" r-")] == 'x';
}

static void map_whole(const char *path, struct mapped_file *file)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return;
	if (!fstat(fd, &status)) {
		const void *bytes =
			mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

		file->bytes = bytes == MAP_FAILED ? NULL : bytes;
		file->size = (size_t)status.st_size;
	}
	close(fd);
}

int mapped_files_open(struct arena *arena, pid_t process, struct mapped_files *files)
{
	char *lines = sys_read(arena, LIVE_ROOT, "/proc/%d/maps", process);

	*files = (struct mapped_files){0};
	if (!lines)
		return FAIL_ERRNO("cannot read /proc/%d/maps", process);
	for (struct mapped_file file; lines;) {
		struct mapped_file *last = files->count ? &files->items[files->count - 1] : NULL;

		if (!parse_code_mapping(strsep(&lines, "\n"), &file))
			continue;
		if (last && !strcmp(file.path, last->path)) {
			last->end = file.end;
			continue;
		}
		/* Through its own root, since it may be in a container. */
		map_whole(arena_format(arena, "/proc/%d/root%s", process, file.path), &file);
		*ARENA_PUSH(arena, files->items, files->count) = file;
	}
	return 0;
}

void mapped_files_close(const struct mapped_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].bytes)
			munmap((void *)files->items[i].bytes, files->items[i].size);
}
