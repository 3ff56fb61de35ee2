/* libpcount: count events in one block of code. See libpcount(3). */
#ifndef PCOUNT_H
#define PCOUNT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Binds a function at load time, so that the first count does not include the dynamic linker. */
#if defined(__GNUC__) && __GNUC__ >= 6 && !defined(__clang__)
#define PCOUNT_BOUND_EARLY __attribute__((noplt))
#else
#define PCOUNT_BOUND_EARLY
#endif

/*
 * These calls mark a region. They do nothing unless the program runs under `pcount -m`, or
 * PCOUNT_EVENTS or PCOUNT_GROUPS is set. Names are compared by their text, and the string is not
 * needed after the call.
 */
PCOUNT_BOUND_EARLY void pcount_region_begin(const char *name);
PCOUNT_BOUND_EARLY void pcount_region_end(const char *name);

/* Clang has no such attribute, so a call that does nothing binds the marker that ends a count. */
#if defined(__clang__) && !defined(PCOUNT_DISABLE)
#define PCOUNT_BIND_EARLY(marker)                                           \
	__attribute__((constructor)) static void pcount_bind_##marker(void) \
	{                                                                   \
		marker(NULL);                                               \
	}
#else
#define PCOUNT_BIND_EARLY(marker)
#endif
PCOUNT_BIND_EARLY(pcount_region_end)

/* For the compatibility headers: links a call under a name that the real library does not have. */
#define PCOUNT_COMPAT(type, name, parameters) \
	PCOUNT_BOUND_EARLY type name parameters __asm__("pcount_" #name)

#ifdef PCOUNT_DISABLE
/* A result of 0 that may be ignored without a warning. */
#define PCOUNT_NO_CALL(name)        \
	__extension__({             \
		(void)sizeof(name); \
		0;                  \
	})
#define PCOUNT_BEGIN(name) ((void)sizeof(name))
#define PCOUNT_END(name) ((void)sizeof(name))
#else
#define PCOUNT_BEGIN(name) pcount_region_begin(name)
#define PCOUNT_END(name) pcount_region_end(name)
#endif

/* For the Fortran modules: begins or ends a region whose name is padded with blanks. */
void pcount_fortran_marker(const char *name, int length, int begins);

/* Counters that the program reads itself. Calls on them that return an int return 0 or -errno. */
struct pcount;

enum pcount_status {
	PCOUNT_EXACT,      /* counted the whole time */
	PCOUNT_ESTIMATED,  /* counted part of the time (multiplexed), and scaled up */
	PCOUNT_INCOMPLETE, /* misses the time spent on a core type that lacks the event */
	PCOUNT_NOT_COUNTED /* never got a counter, so the value means nothing */
};

struct pcount_count {
	const char *name; /* valid until pcount_close() */
	uint64_t value;
	double coverage; /* the share of the time that it was counted, 0 to 1 */
	int status;      /* an enum pcount_status */
	int user_only;   /* nonzero if kernel mode is not counted */
};

/* The finished calls of one region in one thread. */
struct pcount_region {
	uint64_t calls;
	double seconds;
	size_t events; /* how many are counted */
};

/* Reads this thread's sums, and stores at most n counts. Returns -ENOENT if it has none. */
PCOUNT_BOUND_EARLY int pcount_region_read(const char *name, struct pcount_region *region,
                                          struct pcount_count *counts, size_t n);
/* Drops this thread's finished calls of the region, from the report too. */
PCOUNT_BOUND_EARLY int pcount_region_reset(const char *name);
/* Reports an open region's counts so far as the region "NAME:read_N", for the call's Nth read. */
PCOUNT_BOUND_EARLY int pcount_region_checkpoint(const char *name);

/* Opens counters for this thread, and leaves them stopped. Fails if any event cannot be counted. */
int pcount_open(struct pcount **out, const char *events);
PCOUNT_BOUND_EARLY int pcount_start(struct pcount *counters);
PCOUNT_BOUND_EARLY int pcount_stop(struct pcount *counters);
PCOUNT_BOUND_EARLY int pcount_reset(struct pcount *counters);
/* Returns the number of events. */
size_t pcount_size(const struct pcount *counters);
/* Stores at most n values. Returns -ENODATA if any of them is not exact. */
PCOUNT_BOUND_EARLY int pcount_read(struct pcount *counters, uint64_t *values, size_t n);
/* Stores at most n counts, each with its status. */
PCOUNT_BOUND_EARLY int pcount_read_counts(struct pcount *counters, struct pcount_count *counts,
                                          size_t n);
void pcount_close(struct pcount *counters);

/* Returns the number of general-purpose counters in a core, or 0 if there is no PMU. */
int pcount_hardware_counters(void);

/* Returns the reason for this thread's last failure. */
const char *pcount_error(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
