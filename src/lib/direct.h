/* The inside of the direct calls, on which PAPI's calls are built. */
#pragma once

#include <math.h>
#include <pcount.h>

#include "base/error.h"
#include "counter/scaler.h"
#include "lib/planning.h"
#include "lib/reader.h"

struct pcount {
	struct planning planning;
	struct reader reader;
	struct scaler *scaler;
	uint64_t *zero, *now;
	size_t *value_words; /* for each event, if it is one counter of the only group; else NULL */
	uint64_t thread;     /* the opening thread, which alone may read from user space */
};

/* pcount_open(), with the modes for events that have no modifier, or 0 for all that are allowed. */
int direct_open(struct pcount **out, const char *events, unsigned modes);
/* pcount_read(), which fails only if a status is worse than `allowed`. */
int direct_read(struct pcount *counters, uint64_t *values, size_t n, enum pcount_status allowed);
/* False if they are NULL or gone, or if another thread opened them. */
bool direct_counts_this_thread(const struct pcount *counters);

/* Like FAIL(), but formatting the message does not change the host's errno. */
static inline int fail_keeping_errno(int code, const char *text, const char *detail)
{
	const int host_errno = errno;

	error_set("%s%s", text, detail);
	errno = host_errno;
	return -code;
}

static inline struct pcount_count public_count(const struct scaled_count *scaled, const char *name,
                                               unsigned modes)
{
	struct pcount_count count = {
		.name = name, .status = PCOUNT_NOT_COUNTED, .user_only = !(modes & MODE_KERNEL)};

	if (isnan(scaled->value))
		return count;
	count.value = (uint64_t)MAX(scaled->value + 0.5L, 0);
	count.coverage = count_coverage(scaled);
	count.status = scaled->missed_core_type ? PCOUNT_INCOMPLETE
	               : scaled->lost_ns        ? PCOUNT_ESTIMATED
	                                        : PCOUNT_EXACT;
	return count;
}
