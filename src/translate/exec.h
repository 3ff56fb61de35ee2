/*
 * Executes a program under the translator. pcount starts the command with this, and the runtime
 * uses it for every later exec, so it needs no libc.
 */
#pragma once

#include <elf.h>
#include <stddef.h>

#include "translate/shared.h"

/* The addresses of the runtime and its code cache. The Makefile links the runtime within them. */
#define RESERVED_START 0x70000000UL
#define RESERVED_END 0x7f000000UL

enum {
	MOST_SEGMENTS = 64,
	MOST_SCRIPTS = 5, /* the kernel follows this many "#!" lines */
	NO_SLOT = MOST_SLOTS,
};

struct elf_headers {
	Elf64_Ehdr file;
	Elf64_Phdr segments[MOST_SEGMENTS];
	uint64_t start, end; /* the pages that it loads */
	char interpreter[256];
};

/* Returns false if that is no x86-64 program or library. */
bool read_elf_headers(int fd, struct elf_headers *headers);

/* What the new runtime is told, as one more variable at the end of its environment. */
struct handover {
	int shared_fd, program_fd;
	uint32_t slot;      /* of the task, which goes on counting there; or NO_SLOT */
	uint64_t unblocked; /* the signals that are blocked only until the runtime has started */
	const char *path;   /* as it was given to exec */
};

struct handover read_handover(const char *variable);

struct exec_call {
	struct shared_header *shared;
	struct handover handover; /* with no program_fd yet */
	const char *own_program;  /* what the path stands for if it is /proc/PID/exe; else NULL */
	int open_flags;
	const char *refusal; /* why the program must run natively, or NULL */
	char *const *arguments, *const *environment;
	size_t argument_count, environment_count;
	const char **room; /* for exec_room() pointers */
};

static inline size_t exec_room(const struct exec_call *call)
{
	return call->argument_count + call->environment_count + 2 * MOST_SCRIPTS + 4;
}

/* A program that cannot be translated is executed natively, and recorded. Returns -errno. */
long exec_translated(struct exec_call *call);
