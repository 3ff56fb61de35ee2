/* Checks a run's counts against what else is known, so that none is silently wrong. */
#pragma once

#include "counter/scaler.h"
#include "result/result.h"

/* counted_ns is the CPU time that counters saw, from the command's exec to its end. */
void audit_detached(struct result *result, const struct usage *usage, uint64_t counted_ns,
                    bool only_the_command);
void audit_dead_pmu(struct result *result, const struct plan *plan);
void audit_core_types(struct result *result, const struct scaler *scaler);
/* Takes off what the intervals counted twice. `excess` is meter_excess's. */
void audit_excess(struct result *result, const struct scaled_count *excess);
void audit_offline_cpus(struct result *result, const struct counters *counters,
                        const uint64_t *snapshot, uint64_t elapsed_ns);
/* For counters that were opened on all of `online`. */
void audit_new_cpus(struct result *result, const char *root, const struct cpulist *online);
/* Marks the counts that a task's or a CPU's counters gave, and notes why. */
void audit_incomplete(struct result *result, const char *cause);

/* --strict, before the run and after it. */
int audit_strict_plan(const struct plan *plan);
int audit_strict_result(const struct result *result, bool estimates_asked_for);
