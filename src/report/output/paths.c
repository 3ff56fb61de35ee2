/* From the name that the user gave an output to the file of this process. */
#include "report/output/outputs.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

/* Replaces slashes and a leading dot, so that a name cannot lead to another folder. */
static const char *file_safe(struct arena *arena, const char *name)
{
	const struct strings pieces = strings_split(arena, name && *name ? name : "0", '/');
	char *safe = strings_join(arena, &pieces, "_");

	if (*safe == '.')
		*safe = '_';
	return safe;
}

static const char *placeholder(struct arena *arena, char letter, const struct host *host)
{
	switch (letter) {
	case 'r':
		return arena_format(arena, "%ld", MAX(host->rank, 0));
	case 'h':
		return file_safe(arena, host->name);
	case 'p':
		return arena_format(arena, "%d", getpid());
	case 'j':
		return file_safe(arena, host->job);
	case '%':
		return "%";
	default:
		return NULL;
	}
}

int path_expand(struct arena *arena, const char *pattern, const struct host *host,
                const char **path)
{
	struct strings pieces = {0};
	const char *rest = pattern;

	for (const char *mark; (mark = strchr(rest, '%')); rest = mark + 2) {
		const char *value = placeholder(arena, mark[1], host);

		if (!value)
			return FAIL(
				EINVAL,
				"'%.2s' in '%s' is no placeholder: write %%r (rank), %%h (host), "
				"%%p (pid), %%j (job), or %%%% for a percent sign",
				mark, pattern);
		strings_add(arena, &pieces, arena_strndup(arena, rest, (size_t)(mark - rest)));
		strings_add(arena, &pieces, value);
	}
	strings_add(arena, &pieces, rest);
	*path = strings_join(arena, &pieces, "");
	return **path ? 0 : FAIL(EINVAL, "a file's name is empty");
}

/* The last number in the file's name, where a script that names files by rank has it; or -1. */
static long number_in_name(const char *path)
{
	const char *name = basename(path), *digits = name + strlen(name);

	while (digits > name && !isdigit((unsigned char)digits[-1]))
		digits--;
	while (digits > name && isdigit((unsigned char)digits[-1]))
		digits--;
	return isdigit((unsigned char)*digits) ? strtol(digits, NULL, 10) : -1;
}

bool path_is_shared(const char *pattern, const char *path, const struct host *host)
{
	struct stat file;

	if (host->rank < 0 || host->ranks == 1 || number_in_name(path) == host->rank)
		return false;
	for (const char *mark = pattern; (mark = strchr(mark, '%')); mark += 2)
		if (mark[1] == 'r' || mark[1] == 'p')
			return false;
	if (!strcmp(path, "-") || starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/"))
		return false;
	return stat(path, &file) || S_ISREG(file.st_mode) || S_ISDIR(file.st_mode);
}

const char *path_for_rank(struct arena *arena, const char *path, const struct host *host)
{
	const long number = number_in_name(path);
	const bool is_anothers = number > 0 && (host->ranks < 0 || number < host->ranks);

	if (host->rank == 0 && !is_anothers)
		return path;

	const char *name = basename(path);
	const char *dot = strrchr(name, '.');
	const char *extension = dot && dot != name ? dot : name + strlen(name);

	return arena_format(arena, "%.*s.%ld%s", (int)(extension - path), path, host->rank,
	                    extension);
}
