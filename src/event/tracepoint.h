/* The kernel's tracepoints, as tracefs lists them. */
#pragma once

#include <stdint.h>

#include "base/text.h"
#include "machine/machine.h"

/*
 * Names are "subsystem:event". An unknown one gives -ENOENT with no message. If tracefs cannot be
 * read, both functions fail with -ENODEV or -EACCES and say how to fix that.
 */
int tracepoint_id(struct machine *machine, const char *name, uint64_t *id);
/* Appends the names that a glob with a colon matches. */
int tracepoint_match(struct machine *machine, const char *pattern, struct strings *names);
