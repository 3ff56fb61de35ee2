/* The progress bar of a series. */
#include "run/series.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sys/clock.h"

#define CLEAR_LINE "\r\033[K"
#define REDRAW_NS (100 * NS_PER_MS)

struct progress progress_begin(uint64_t total)
{
	return (struct progress){.shown = total > 1 && tcgetpgrp(STDERR_FILENO) == getpgrp() &&
	                                  strcmp(getenv("TERM") ?: "", "dumb"),
	                         .total = total,
	                         .start_ns = monotonic_ns()};
}

void progress_step(struct progress *progress)
{
	static const char full[] = "##############################";
	const int width = sizeof full - 1;
	const uint64_t now_ns = monotonic_ns();
	const double share = (double)++progress->done / (double)progress->total;
	const double spent_s = (double)(now_ns - progress->start_ns) / NS_PER_S;

	if (!progress->shown || now_ns - progress->drawn_ns < REDRAW_NS)
		return;
	progress->drawn_ns = now_ns;
	fprintf(stderr, CLEAR_LINE "[%-*.*s] %" PRIu64 "/%" PRIu64 ", %.0f s left ", width,
	        (int)(share * width), full, progress->done, progress->total,
	        ceil(spent_s / share - spent_s));
	fflush(stderr);
}

void progress_end(const struct progress *progress)
{
	if (!progress->drawn_ns)
		return;
	fputs(CLEAR_LINE, stderr);
	fflush(stderr);
}
