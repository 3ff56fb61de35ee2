/* Text files compiled into the binary by src/base/embed.sh. */
#pragma once

#include <string.h>

struct embedded_file {
	const char *path, *text;
};

/* Each list is sorted by path and ends with a NULL path. */
extern const struct embedded_file embedded_events[]; /* paths below events/ */
extern const struct embedded_file embedded_page[];   /* paths below src/report/page/ */

/* NULL if the list has no such file. */
static inline const char *embedded_text(const struct embedded_file *files, const char *path)
{
	while (files->path && strcmp(files->path, path))
		files++;
	return files->text;
}
