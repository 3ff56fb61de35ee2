/* Finds control groups. */
#pragma once

#include "base/text.h"

/* The hierarchy with the perf_event controller: a version 1 mount that names it, else version 2. */
const char *cgroup_mount(struct arena *arena);
/* The cgroups whose path below the mount matches any of these basic regular expressions. */
int cgroups_matching(struct arena *arena, const struct strings *patterns, struct strings *names);
