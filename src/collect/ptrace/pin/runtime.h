/* Recognises what starts a process's threads, so that -C can tell workers from helpers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { MAX_OPENMP_RUNTIMES = 4 };

/* What is known of one program. Zero it at exec. */
struct runtime {
	/* The name of a runtime that moves its own work among many threads, or NULL. */
	const char *scheduler;
	/* An OpenMP worker begins at an address in one of these. */
	struct code_range {
		uint64_t start, end;
	} openmp[MAX_OPENMP_RUNTIMES];
	size_t openmp_count;
	bool needs_inheritance; /* its code could move a thread, or start one by io_uring */
	long mapped_pages;      /* the last size of its memory */
	long library_kib;       /* the last size of its libraries' code */
	unsigned looks;
};

/* Call at exec. False if the program has no way to ask which CPUs it may use. */
bool program_may_read_affinity(pid_t process);
/* Call whenever a thread is started. It looks again only if libraries have been opened. */
void runtime_update(struct runtime *runtime, pid_t thread);
/* Whether the thread that `parent` is starting is an OpenMP worker. */
bool runtime_starts_worker(const struct runtime *runtime, pid_t parent);
