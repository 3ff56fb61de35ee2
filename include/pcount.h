/* libpcount: count events in one block of code. See libpcount(3). */
#ifndef PCOUNT_H
#define PCOUNT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Otherwise the dynamic linker would do its work inside the first thing that is counted. */
#if defined(__GNUC__) && __GNUC__ >= 6 && !defined(__clang__)
#define PCOUNT_BOUND_EARLY __attribute__((noplt))
#else
#define PCOUNT_BOUND_EARLY
#endif

/*
 * Regions. They do nothing unless the program runs under `pcount -m` or with PCOUNT_EVENTS set.
 * A name is compared by its text, and need not outlive the call.
 */
PCOUNT_BOUND_EARLY void pcount_region_begin(const char *name);
PCOUNT_BOUND_EARLY void pcount_region_end(const char *name);

#ifdef PCOUNT_DISABLE
#define PCOUNT_BEGIN(name) ((void)sizeof(name))
#define PCOUNT_END(name) ((void)sizeof(name))
#else
#define PCOUNT_BEGIN(name) pcount_region_begin(name)
#define PCOUNT_END(name) pcount_region_end(name)
#endif

/* Counters that the program reads itself. Each call that returns an int gives 0 or -errno. */
struct pcount;

enum pcount_status {
	PCOUNT_EXACT,      /* counted the whole time */
	PCOUNT_ESTIMATED,  /* counted part of the time, and scaled */
	PCOUNT_INCOMPLETE, /* misses the time spent on a type of core that has no such event */
	PCOUNT_NOT_COUNTED /* never got a counter: the value means nothing */
};

struct pcount_count {
	const char *name; /* holds until pcount_close() */
	uint64_t value;
	double coverage; /* the share of the time that it was counted, 0 to 1 */
	int status;      /* an enum pcount_status */
	int user_only;   /* not 0 if the kernel's work is left out */
};

/* Opens stopped counters for this thread. Fails unless every event of the list can be counted. */
int pcount_open(struct pcount **out, const char *events);
int pcount_start(struct pcount *counters);
PCOUNT_BOUND_EARLY int pcount_stop(struct pcount *counters);
int pcount_reset(struct pcount *counters);
/* The number of events. */
size_t pcount_size(const struct pcount *counters);
/* Fills at most n values. Gives -ENODATA if one of them is not exact. */
PCOUNT_BOUND_EARLY int pcount_read(struct pcount *counters, uint64_t *values, size_t n);
/* Fills at most n counts, each with its status. */
PCOUNT_BOUND_EARLY int pcount_read_counts(struct pcount *counters, struct pcount_count *counts,
                                          size_t n);
void pcount_close(struct pcount *counters);

/* How many general counters a core has; 0 if there is no PMU. */
int pcount_hardware_counters(void);

/* Why this thread's last call failed. */
const char *pcount_error(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
