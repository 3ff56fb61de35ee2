/* -m: collects the regions that the command's processes mark with libpcount. */
#pragma once

#include "collect/collector.h"

/* Takes the plan as it is now. */
int markers_create(const struct watch *watch, struct watcher **watcher);
