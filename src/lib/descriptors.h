/*
 * Keeps the counters' file descriptors out of the host's way. The host may still close any of them
 * and reuse its number, so this also tracks which are still the library's.
 */
#pragma once

#include <stdatomic.h>

#include "counter/counters.h"

/*
 * Call these three under guarded().
 *
 * Opens counters on the calling thread, above the host's soft limit if there is room. *lost is set
 * later if a descriptor turns out to be closed, and in a forked child. Release them even on
 * failure.
 */
int descriptors_open(const struct schedule *schedule, struct counters *counters, atomic_bool *lost);
/* Closes a member's descriptor. The event lives on for as long as it is mapped. */
void descriptor_close(int *fd, atomic_bool *lost);
/* Replaces the descriptors that are no longer ours with -1, so that the rest are safe to close. */
void descriptors_release(struct counters *counters, atomic_bool *lost);

/* Whether it takes one of a small number of descriptors that the host could have used. */
bool descriptor_is_scarce(int fd);
/* Takes one system call, which does nothing to a file of the host's. Preserves errno. */
bool descriptor_is_ours(int fd);
/* Call in a forked child, where the inherited descriptors would still count the parent. */
void descriptors_close_all(void);
