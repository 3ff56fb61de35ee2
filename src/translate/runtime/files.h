/*
 * Hides the two files that the program should not see. One is the descriptor of the shared file.
 * The other is the runtime's program, which /proc/PID/exe points at.
 */
#pragma once

#include "translate/message.h"
#include "translate/runtime/thread.h"

/* Gives the shared file another descriptor, as the program wants this one. */
long move_shared_descriptor(struct process *process);
long close_range_but_shared(const struct thread *thread, uint32_t first, uint32_t last, long flags);
long getdents_but_shared(const struct thread *thread, int fd, char *entries, size_t size);

/* Whether the path is a link to the runtime. If so, replaces it with the real program's. */
bool resolve_exe_link(const struct thread *thread, int folder, char path[PAGE_BYTES]);
/* Adds "/proc/self/fd/N". */
void add_descriptor_path(struct message *text, int fd);
/* Where the descriptor, or AT_FDCWD, leads. Returns the length, which is 0 if that is unknown. */
size_t read_descriptor_path(int fd, char *path, size_t size);
