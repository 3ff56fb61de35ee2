/* Text files compiled into the binary by src/base/embed.sh. */
#pragma once

struct embedded_file {
	const char *path, *text;
};

/* Each list is sorted by path and ends with a NULL path. */
extern const struct embedded_file embedded_events[]; /* paths below events/ */
extern const struct embedded_file embedded_page[];   /* paths below src/report/page/ */

/* NULL if the list has no such file. */
const char *embedded_text(const struct embedded_file *files, const char *path);
