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

/* These return 0, or -EFAULT if nothing is measured or the region is not in the right state. */
#ifdef PCOUNT_DISABLE
#define likwid_markerRegisterRegion(name) PCOUNT_NO_CALL(name)
#define likwid_markerStartRegion(name) PCOUNT_NO_CALL(name)
#define likwid_markerStopRegion(name) PCOUNT_NO_CALL(name)
#define likwid_markerResetRegion(name) PCOUNT_NO_CALL(name)
#else
PCOUNT_COMPAT(int, likwid_markerRegisterRegion, (const char *name));
PCOUNT_COMPAT(int, likwid_markerStartRegion, (const char *name));
PCOUNT_COMPAT(int, likwid_markerStopRegion, (const char *name));
PCOUNT_COMPAT(int, likwid_markerResetRegion, (const char *name));
PCOUNT_BIND_EARLY(likwid_markerStopRegion)
#endif
/* clang-format on */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#define LIKWID_MARKER_REGISTER(name) likwid_markerRegisterRegion(name)
#define LIKWID_MARKER_START(name) likwid_markerStartRegion(name)
#define LIKWID_MARKER_STOP(name) likwid_markerStopRegion(name)
#define LIKWID_MARKER_RESET(name) likwid_markerResetRegion(name)

#ifdef PCOUNT_DISABLE
#define LIKWID_MARKER_GET(name, event_count, events, seconds, calls) \
	((void)sizeof(name), (void)(events),                         \
	 (void)(*(event_count) = 0, *(seconds) = 0, *(calls) = 0))
#else
#define LIKWID_MARKER_GET(name, event_count, events, seconds, calls) \
	likwid_markerGetRegion(name, event_count, events, seconds, calls)
#endif

/* These do nothing, since libpcount needs no set-up and counts all groups in every call. */
#define LIKWID_MARKER_INIT ((void)0)
#define LIKWID_MARKER_THREADINIT ((void)0)
#define LIKWID_MARKER_SWITCH ((void)0)
#define LIKWID_MARKER_CLOSE ((void)0)

/* As in LIKWID, the functions come with the macros. */
#ifdef LIKWID_PERFMON
#include "likwid.h"
#endif

#endif
