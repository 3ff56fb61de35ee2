/*
 * Gives each thread a slot of the shared file, and keeps its task's record.
 *
 * A process holds a POSIX lock on one byte for each of its slots. The kernel drops those locks when
 * the process ends, however it ends, and only then can another process take the slot.
 */
#pragma once

#include "translate/runtime/thread.h"

/* Starts counting a new task. */
void task_begin(struct thread *thread);
/* Goes on with the task in that slot after an exec, or begins the command's first. */
void task_exec(struct thread *thread, uint32_t slot, const char *arguments, size_t arguments_size);
/* Records its name and the time. It may be another thread of this process. */
void task_end(struct thread *thread);
/* Closes the old descriptor of the shared file, and keeps the locks on process->shared_fd. */
void slots_close_descriptor(const struct process *process, int old_fd);
/* The path of the program that a translated process runs, in a buffer of PAGE_BYTES. */
bool find_program(const struct thread *thread, int32_t process, char *path);
/* Maps a part of the shared file; where the kernel likes if the address is NULL. */
void *map_shared(const struct process *process, void *address, size_t size, uint64_t offset);
/* Gives up the slot that an unused thread has kept, before another process takes the thread. */
void slots_release(struct thread *thread, const struct process *process);
