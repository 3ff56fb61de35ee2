/* LIKWID's marker macros, implemented with libpcount. See libpcount(3). */
#ifndef PCOUNT_COMPAT_LIKWID_MARKER_H
#define PCOUNT_COMPAT_LIKWID_MARKER_H

#include "../../pcount.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* `event_count` gives the room in `events`, and gets the number that were stored. */
/* clang-format off */
PCOUNT_COMPAT(void, likwid_markerGetRegion,
              (const char *name, int *event_count, double *events, double *seconds, int *calls));
PCOUNT_COMPAT(int, likwid_getProcessorId, (void));
/* clang-format on */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#define LIKWID_MARKER_START(name) PCOUNT_BEGIN(name)
#define LIKWID_MARKER_STOP(name) PCOUNT_END(name)

#ifdef PCOUNT_DISABLE
#define LIKWID_MARKER_RESET(name) ((void)sizeof(name))
#define LIKWID_MARKER_GET(name, event_count, events, seconds, calls) \
	((void)sizeof(name), (void)(events),                         \
	 (void)(*(event_count) = 0, *(seconds) = 0, *(calls) = 0))
#else
#define LIKWID_MARKER_RESET(name) ((void)pcount_region_reset(name))
#define LIKWID_MARKER_GET(name, event_count, events, seconds, calls) \
	likwid_markerGetRegion(name, event_count, events, seconds, calls)
#endif

/*
 * These have nothing to do. libpcount needs no set-up, leaves out the cost of a name's first use,
 * and counts all groups in every call.
 */
#define LIKWID_MARKER_INIT ((void)0)
#define LIKWID_MARKER_THREADINIT ((void)0)
#define LIKWID_MARKER_REGISTER(name) ((void)sizeof(name))
#define LIKWID_MARKER_SWITCH ((void)0)
#define LIKWID_MARKER_CLOSE ((void)0)

/* As in LIKWID, the functions come with the macros. */
#ifdef LIKWID_PERFMON
#include "likwid.h"
#endif

#endif
