/* Builds the perf_event_attr for an encoding, and recognises special software events. */
#pragma once

#include <linux/perf_event.h>

#include "counter/plan.h"

struct perf_event_attr encoding_attr(const struct encoding *encoding, unsigned modes);
unsigned member_modes(const struct plan *plan, const struct member *member);
struct perf_event_attr member_attr(const struct plan *plan, const struct member *member);
/* An event that counts nothing, and that anyone who may count at all may open. */
struct perf_event_attr dummy_attr(void);

enum dummy_time encoding_time(const struct encoding *encoding);
/* These go by the event's first encoding, and are false if it has none. */
bool event_is_software(const struct event *event, uint64_t config);
/* task-clock or cpu-clock. */
bool event_is_cpu_time(const struct event *event);
enum dummy_time event_time(const struct event *event);
/* duration_time, user_time or system_time. */
bool event_is_run_time(const struct event *event);
