/* LIKWID's marker macros, implemented with libpcount. See libpcount(3). */
#ifndef PCOUNT_COMPAT_LIKWID_MARKER_H
#define PCOUNT_COMPAT_LIKWID_MARKER_H

#include "../../pcount.h"

#define LIKWID_MARKER_START(name) PCOUNT_BEGIN(name)
#define LIKWID_MARKER_STOP(name) PCOUNT_END(name)

/* These do nothing. libpcount needs no set-up, and leaves out the cost of a name's first use. */
#define LIKWID_MARKER_INIT ((void)0)
#define LIKWID_MARKER_THREADINIT ((void)0)
#define LIKWID_MARKER_REGISTER(name) ((void)sizeof(name))
#define LIKWID_MARKER_CLOSE ((void)0)

#endif
