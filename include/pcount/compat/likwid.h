/* LIKWID's marker functions, implemented with libpcount. See libpcount(3). */
#ifndef PCOUNT_COMPAT_LIKWID_H
#define PCOUNT_COMPAT_LIKWID_H

/* Programs rely on these without including them. */
#include <errno.h>
#include <string.h>

#include "likwid-marker.h"

#define PCOUNT_LIKWID_INLINE static __inline__ __attribute__((always_inline))

PCOUNT_LIKWID_INLINE void likwid_markerInit(void)
{
	LIKWID_MARKER_INIT;
}

PCOUNT_LIKWID_INLINE void likwid_markerThreadInit(void)
{
	LIKWID_MARKER_THREADINIT;
}

PCOUNT_LIKWID_INLINE void likwid_markerNextGroup(void)
{
	LIKWID_MARKER_SWITCH;
}

PCOUNT_LIKWID_INLINE void likwid_markerClose(void)
{
	LIKWID_MARKER_CLOSE;
}

#endif
