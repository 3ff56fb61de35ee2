/* -m: collects the regions that the command's processes mark with libpcount. */
#pragma once

#include "run/watcher.h"

/* Call it before the command's counters are opened: it may mark events as refused in the plan. */
int markers_create(const struct watch *watch, struct watcher **watcher);
