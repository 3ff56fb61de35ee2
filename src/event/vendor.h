/* Vendors' event lists in JSON: Intel's perfmon, the kernel's pmu-events, and Arm's two. */
#pragma once

#include "event/catalog.h"

/* Appends the file's events to catalog.listed. */
int vendor_list_read(struct catalog *catalog, const char *path);
