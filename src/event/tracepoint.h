/* The kernel's tracepoints, as tracefs lists them. */
#pragma once

#include <stdint.h>

#include "base/text.h"
#include "machine/machine.h"

/*
 * Each fails with ENODEV or EACCES, the cause and the fix if tracefs cannot be read. Names are
 * "subsystem:event". An unknown one gives -ENOENT and leaves no message.
 */
int tracepoint_id(struct machine *machine, const char *name, uint64_t *id);
/* Appends the names that a glob with a colon matches. */
int tracepoint_match(struct machine *machine, const char *pattern, struct strings *names);
