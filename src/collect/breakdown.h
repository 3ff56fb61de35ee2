/* The rows of --per-cpu, --per-thread and their relatives. `kinds` has a bit for each row_kind. */
#pragma once

#include "collect/collector.h"
#include "counter/scaler.h"

struct task;

/* Adds a row for each CPU, core, socket or node that the target covers, and returns them. */
struct rows breakdown_add_places(struct result *result, struct machine *machine,
                                 const struct target *target, unsigned kinds);
/*
 * For -I on running tasks. As in perf, each task that existed at the start gets a row in the
 * intervals, which includes its later descendants. These rows are not in the table.
 */
void breakdown_add_roots(struct pass *pass, unsigned kinds);
/* Which of the pass's interval rows each open group counts towards. */
struct scaler_rows breakdown_map(const struct pass *pass);
/* Adds a row for each thread or process of the list, once all are done. */
void breakdown_add_task_list(const struct pass *pass, unsigned kinds, struct task *const *tasks,
                             size_t count, bool records_lost);
