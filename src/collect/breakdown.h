/* The rows of --per-cpu and its relatives. */
#pragma once

#include "collect/target.h"
#include "collect/tasks.h"

/* Adds a row for each CPU, core, socket or node (a bit each in kinds) that the target covers. */
void breakdown_add_cpus(struct result *result, struct machine *machine, const struct target *target,
                        unsigned kinds);
/* For -I on running tasks: rows for those at hand, each with what it starts later, as in perf. */
void breakdown_add_roots(struct result *result, const struct tasks *tasks, unsigned kinds);
/* Which of those rows each open group counts towards. */
struct scaler_rows breakdown_map(const struct result *result, struct machine *machine,
                                 const struct tasks *tasks);
/* Marks the rows if the command also ran on CPUs that have none, having pinned itself there. */
void breakdown_check_cpus(struct result *result, const struct counters *counters,
                          const struct scaler_rows *map, const uint64_t *snapshot);
/* Adds a row for each thread or process, in place of the roots', once the totals stand. */
void breakdown_add_tasks(struct result *result, const struct tasks *tasks, unsigned kinds,
                         bool records_lost);
