/* Follows the command with ptrace: to pin threads, to see calls, and to tell of new tasks. */
#pragma once

#include "collect/collector.h"

/*
 * Call it only if one of the three is asked for. When on_wait fails, the tracer has killed the
 * command, and may have reaped it.
 */
int tracer_create(const struct watch *watch, struct watcher **watcher);
