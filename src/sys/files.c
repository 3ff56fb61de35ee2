/* Reads whole files and folder listings into an arena. */
#include "sys/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

enum { READ_CHUNK = 4096, HEAD_BYTES = 1024, NUMBER_BYTES = 64, MAX_KERNEL_FILE = 64 << 20 };

VPRINTF_LIKE(3)
static void make_path(char path[PATH_MAX], const char *root, const char *format, va_list args)
{
	const size_t used = strnlen(root, PATH_MAX / 2);

	memcpy(path, root, used);
	vsnprintf(path + used, PATH_MAX - used, format, args);
}

/* Reads to the end, or until more than `enough` bytes have come, with `wanted` among them. */
static char *read_all(struct arena *arena, const char *path, size_t enough, const char *wanted,
                      size_t *length)
{
	/* A socket, or another user's pipe, cannot be opened again by that name. */
	const int fd = strcmp(path, "/dev/stdin") ? open(path, O_RDONLY | O_CLOEXEC)
	                                          : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	char chunk[READ_CHUNK], *text = NULL;
	ssize_t got;

	if (fd < 0)
		return NULL;
	*length = 0;
	do {
		got = read(fd, chunk, MIN(sizeof chunk, enough + 1));
		if (got < 0 || (text && !got))
			break;
		text = arena_grow(arena, text, *length + (size_t)got, 1);
		memcpy(text + *length, chunk, (size_t)got);
		*length += (size_t)got;
	} while (got && (*length <= enough || !strstr(text, wanted)));
	close(fd);
	return got < 0 ? NULL : text;
}

static char *read_trimmed(struct arena *arena, const char *path, size_t enough, const char *wanted)
{
	size_t length;
	char *text = read_all(arena, path, enough, wanted, &length);

	return text ? trim(text) : NULL;
}

char *sys_read(struct arena *arena, const char *root, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	make_path(path, root, format, args);
	va_end(args);
	return read_trimmed(arena, path, MAX_KERNEL_FILE, "");
}

char *sys_read_head(struct arena *arena, const char *root, const char *path)
{
	return read_trimmed(arena, arena_format(arena, "%s%s", root, path), HEAD_BYTES, "\n\n");
}

long sys_read_long(long missing, const char *root, const char *format, ...)
{
	char path[PATH_MAX], text[NUMBER_BYTES] = "", *end;
	va_list args;

	va_start(args, format);
	make_path(path, root, format, args);
	va_end(args);

	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return missing;

	const bool has_text = read(fd, text, sizeof text - 1) > 0;
	const long value = strtol(text, &end, 10);

	close(fd);
	return has_text && end != text ? value : missing;
}

long sys_read_labelled(long missing, const char *label, const char *root, const char *format, ...)
{
	SCRATCH_ARENA(scratch);
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	make_path(path, root, format, args);
	va_end(args);

	const char *text = read_trimmed(&scratch, path, MAX_KERNEL_FILE, "");
	const char *found = text ? strstr(text, label) : NULL;

	return found ? strtol(found + strlen(label), NULL, 10) : missing;
}

static int compare_naturally(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

struct strings sys_list(struct arena *arena, const char *root, const char *format, ...)
{
	struct strings names = {0};
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	make_path(path, root, format, args);
	va_end(args);

	DIR *folder = opendir(path);

	if (!folder)
		return names;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			strings_add(arena, &names, arena_strdup(arena, entry->d_name));
	closedir(folder);
	if (names.count)
		qsort(names.items, names.count, sizeof *names.items, compare_naturally);
	errno = 0;
	return names;
}

const char *config_path(struct arena *arena, const char *name)
{
	const char *config = secure_getenv("XDG_CONFIG_HOME"), *home = secure_getenv("HOME");

	if (config && *config)
		return arena_format(arena, "%s/pcount/%s", config, name);
	return home ? arena_format(arena, "%s/.config/pcount/%s", home, name) : NULL;
}

int read_text_file(struct arena *arena, const char *path, size_t max_bytes, char **text)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	size_t length;

	*text = read_all(arena, path, max_bytes, "", &length);
	if (!*text)
		return FAIL_ERRNO("%s", path);
	if (length > max_bytes)
		return FAIL(EFBIG, "%s: larger than the limit of %zu KiB", path, max_bytes >> 10);
	if (strlen(*text) < length)
		return FAIL(
			EINVAL,
			"%s: byte %zu is NUL: not a text file, or saved as UTF-16 instead of UTF-8",
			path, strlen(*text) + 1);
	if (starts_with(*text, byte_order_mark))
		*text += strlen(byte_order_mark);
	return 0;
}
