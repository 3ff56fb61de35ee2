/* What a format writes with: a stream, scratch memory, and a cursor for aligning columns. */
#pragma once

#include <stdio.h>

#include "report/format.h"

enum ink { INK_PLAIN, INK_BOLD, INK_RED, INK_GREEN, INK_YELLOW };

struct printer {
	const struct result *result;
	FILE *out;
	struct arena *arena;   /* lasts until the output has been sent */
	const char *separator; /* -x */
	size_t terminal_width; /* 0 unless it writes to a terminal that knows its own */
	bool colour, unicode;  /* what the terminal takes */
	uint64_t intervals;    /* how many have been printed before */
	bool marks_explained;
	size_t cursor; /* the width of the line so far */
	enum ink ink;  /* for put_left and put_right, until the line ends */
};

/* In characters, of valid UTF-8. */
size_t text_width(const char *text);

/* Each starts or ends the text at that column, or later if the line is too full for a space. */
void put_left(struct printer *p, size_t start, const char *text);
void put_right(struct printer *p, size_t end, const char *text);
void end_line(struct printer *p);
/* An empty line, and a heading after it. */
void put_heading(struct printer *p, const char *format, ...) PRINTF_LIKE(2);
