/*
 * Follows the address spaces of many processes, names the function at an address, and unwinds a
 * sample's user stack. Nothing here fails: a file that cannot be read only costs its names.
 *
 * A process maps modules (maps.h, module.h). A module gets its names and its rules for unwinding
 * from code_tables.h, and its lines from dwarf.h. Names outside modules come from kallsyms.h and
 * jit.h. image.h works the other way, from a name to its addresses. Both ways shorten names with
 * demangle.h.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "symbol/dwarf/dwarf.h"
#include "symbol/elf.h"

struct code_site;
struct kallsyms;
struct processes;

/*
 * One pointer stands for a function in all processes that map its file, until processes_free().
 * Several may have the same module and name: overloads, instances of a template, the parts that a
 * compiler splits off, addresses in generated code, and the first kernel addresses of a run. A
 * report should show those as one.
 */
struct function;

/*
 * Runs that are merged or compared share the kernel's symbols, so that all name it alike. With
 * NULL, a run that barely enters the kernel gets no names there.
 */
struct processes *processes_new(struct kallsyms *shared);
/* Accepts NULL. */
void processes_free(struct processes *processes);

/*
 * Applies PERF_RECORD_MMAP2, PERF_RECORD_COMM, PERF_RECORD_FORK and PERF_RECORD_EXIT, and ignores
 * other records. Open one event with mmap, mmap2, comm, comm_exec and task set. Pass each record
 * once, in the order of time, and before the samples that follow it.
 */
void processes_apply(struct processes *processes, const struct perf_event_header *header);
/* Reads the mappings of a process that was running before its events were opened. */
void processes_read_maps(struct processes *processes, pid_t id);

/* Neither returns NULL. */
const struct function *processes_user_function(struct processes *processes, pid_t process,
                                               uint64_t address);
const struct function *processes_kernel_function(struct processes *processes, uint64_t address);

/*
 * The short name, such as "sim::Grid::colsum". Code with no symbol is "libz.so.1+0x3c40". Names are
 * demangled on the first call, so ask once the run has ended. They last until processes_free().
 */
const char *function_name(struct processes *processes, const struct function *seen);

/* An address of code. Only code in a file has a site, which is its module and its offset there. */
struct code_address {
	const struct function *function;
	const struct code_site *site;
};

/* For code that is known by its file, and not by a process. An empty path is generated code. */
struct code_address processes_file_address(struct processes *processes, const char *path,
                                           uint64_t offset);

/* Whether that file has debug information. The same holds as for processes_describe(). */
bool processes_file_has_lines(struct processes *processes, const char *path);
/* Whether calls of a function arrive here. The parts that a compiler splits off have no entry. */
bool is_function_entry(struct code_address address);

/* All that a report shows of an address. The texts last until processes_free(). */
struct code_names {
	const char *name;
	const char *symbol; /* the same in all the compiler's copies of one function; NULL if it
	                       adds nothing */
	const char *module; /* with as many folders as tell it from other modules */
	time_t built_at;
	bool lacks_lines; /* its file is no part of the system, and has no debug information */
	struct source_frame frames[MAX_SOURCE_FRAMES]; /* as from dwarf_frames() */
	size_t frame_count;
};

/*
 * Tells that an address has that share of all samples. The debug files of the system's modules are
 * slow to read, so a module that is weighed at all gets its lines only if it has a large share.
 */
void weigh_address(struct code_address address, double share);
/* Call it only when no command runs, since it may start programs that decompress. */
void processes_describe(struct processes *processes, struct code_address address,
                        struct code_names *names);

/* The sample_regs_user that unwinding needs. It is 0 on a processor that cannot be unwound. */
uint64_t unwind_register_mask(void);

/* What PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER put in a sample. */
struct user_sample {
	uint64_t abi;              /* PERF_SAMPLE_REGS_ABI_*; NONE has no registers and no frames */
	const uint64_t *registers; /* one for each bit of unwind_register_mask() */
	const void *stack;
	size_t stack_size;     /* dyn_size */
	const uint64_t *chain; /* what follows PERF_CONTEXT_USER in the callchain */
	size_t chain_length;
	uint64_t time_ns; /* by CLOCK_MONOTONIC; 0 stands for now */
};

enum stack_end {
	STACK_COMPLETE,  /* it reaches the thread's first function */
	STACK_TOO_DEEP,  /* the copy of the stack, or the room for functions, ran out */
	STACK_NO_CALLER, /* nothing tells who called the last function */
};

struct call_stack {
	const struct function **functions; /* the caller's array; the running function is first */
	size_t capacity, count;
	enum stack_end end;
	const struct code_site **sites; /* a second such array, or NULL */
};

/* Appends the user frames after the `count` functions that are there, such as the kernel's. */
void processes_unwind(struct processes *processes, pid_t process, const struct user_sample *sample,
                      struct call_stack *stack);
/* The same with only a program counter, and a copy whose address is the stack pointer. */
void processes_unwind_from(struct processes *processes, pid_t process, uint64_t pc,
                           struct elf_range copy, struct call_stack *stack);
