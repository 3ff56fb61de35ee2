/* Reads /sys and /proc under a root that --sysroot can change, and the user's text files. */
#pragma once

#include "base/text.h"

/* The root of the running system; --sysroot gives another. */
#define LIVE_ROOT ""

/* A file of /sys or /proc without its trailing white space, or NULL with errno set. */
char *sys_read(struct arena *arena, const char *root, const char *format, ...) PRINTF_LIKE(3);
/* For a file that is slow to read in full: at least a kilobyte, and up to an empty line. */
char *sys_read_head(struct arena *arena, const char *root, const char *path);
/* The decimal number with which such a file begins, or `missing`. */
long sys_read_long(long missing, const char *root, const char *format, ...) PRINTF_LIKE(3);
/* The number after the first `label` in such a file, or `missing`. */
long sys_read_labelled(long missing, const char *label, const char *root, const char *format, ...)
	PRINTF_LIKE(4);
/* A folder's entries in natural order (cpu2 before cpu10); empty, with errno set, on failure. */
struct strings sys_list(struct arena *arena, const char *root, const char *format, ...)
	PRINTF_LIKE(3);

/* The path of that name in pcount's part of the user's configuration; NULL if there is no home. */
const char *config_path(struct arena *arena, const char *name);

/* Reads a user's text file or pipe, and drops a byte order mark. Fails if it has a NUL byte. */
int read_text_file(struct arena *arena, const char *path, size_t max_bytes, char **text);
