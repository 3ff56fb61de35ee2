/*
 * The breakpoints in one address space. A breakpoint is inserted as soon as it is needed, but
 * removed only when a thread hits it needlessly, which saves writes on each call. Where a function
 * takes `thread`, any stopped thread of the address space will do.
 */
#pragma once

#include "base/arena.h"
#include "collect/ptrace/tracee.h"
#include "translate/events.h"

/* Functions are numbered in command-line order, and a set of them is a 64-bit mask. */

static inline bool has_function(uint64_t set, size_t function)
{
	return set >> function & 1;
}

/* Breakpoints in the loader and the runtime. From HOOK_LONGJMP on, they matter only in a call. */
enum hook {
	HOOK_NONE,
	HOOK_START,   /* the libraries may be relocated, and no constructor has run */
	HOOK_LOAD,    /* the loader is opening or closing libraries, or has finished that */
	HOOK_IFUNC,   /* the resolver of a function in a library that was opened later */
	HOOK_LONGJMP, /* longjmp: the first argument is the jmp_buf */
	HOOK_UNWIND,  /* _Unwind_SetIP: the second argument is the landing pad */
	HOOK_SWITCH,  /* setcontext or swapcontext: the thread changes stacks */
	HOOK_EXIT,    /* pthread_exit or cancellation: no call of this thread will return */
};

struct breakpoint {
	uint64_t address;
	uint64_t functions; /* the set of functions that begin here */
	uint64_t returning; /* the set of functions that have been called from here */
	uint64_t resolved;  /* for HOOK_IFUNC, the set of functions that it chooses */
	enum hook hook;
	size_t waiters; /* the number of calls that return here and exceptions that land here */
	bool armed;
	bool in_hw;                       /* it is among the space's hw_addresses */
	uint8_t original[MAX_TRAP_BYTES]; /* the code that the trap replaced */
	bool slot_is_known;
	uint8_t slot[SLOT_BYTES]; /* a copy of its slot in the scratch memory */
};

/* What is learnt about a program at exec, mostly from its auxiliary vector. */
struct exec_info {
	uint64_t entry, hwcap;
	uint64_t pointer_guard; /* the key with which glibc mangles pointers in a jmp_buf */
	uint64_t stack_top;
	bool has_loader;
	uint64_t r_debug; /* the address of glibc's _r_debug, or 0 */
};

struct address_space {
	struct arena arena;
	/* Entries are never removed, so a trap that is reported late is still recognised. */
	struct breakpoint *breakpoints;
	size_t breakpoint_count;
	size_t threads, open_calls;
	size_t threads_inside[MOST_FUNCTIONS];
	/* The address of pcount's own mapping: a NOP, a trap, and a slot for each breakpoint. */
	uint64_t scratch;
	struct exec_info exec;
	uint64_t *searched; /* where the code of each file that has been searched begins */
	size_t searched_count;
	/*
	 * With several threads, function entries use hardware breakpoints if possible. These are
	 * per thread, so a thread inside a function can recurse without stopping while another
	 * thread still waits at the entry.
	 */
	uint64_t hw_addresses[DEBUG_REGISTERS];
	size_t hw_count;
	bool uses_hw_breakpoints;
	/* Set after fork: other threads may have changed breakpoints, so `armed` is unreliable. */
	bool needs_resync;
	bool is_released;
};

/* A single step in progress. The instruction under a breakpoint runs in a scratch slot. */
struct displaced_step {
	uint64_t origin, slot; /* origin is the breakpoint's address, or 0 if not stepping */
	struct displaced_insn insn;
	uint64_t saved_value; /* of the borrowed register */
};

struct address_space *space_make(void);
struct address_space *space_fork(const struct address_space *parent);
/* Drops one thread's reference, and frees the space with the last. */
void space_leave(struct address_space *space);
int space_map_scratch(struct address_space *space, struct remote_thread *remote);

/* Returns NULL if there is none. Adding a breakpoint invalidates pointers to the others. */
struct breakpoint *space_find(const struct address_space *space, uint64_t address);
int space_find_or_add(struct address_space *space, uint64_t address,
                      struct breakpoint **breakpoint);
/* A breakpoint stays armed while it has waiters. */
int space_add_waiter(struct address_space *space, pid_t thread, uint64_t address);
void space_remove_waiter(struct address_space *space, uint64_t address);
int space_arm_wanted(struct address_space *space, pid_t thread);
/* Takes a hook away, and its trap too unless that has another use. */
int space_unhook(struct address_space *space, pid_t thread, uint64_t address);
/* Switches to hardware breakpoints, once, if there are enough. Every thread must be stopped. */
void space_use_hw_breakpoints(struct address_space *space);
/*
 * Enables a thread's hardware breakpoints only for the functions that it is not `inside`. `enabled`
 * caches the thread's current set.
 */
int space_sync_hw_breakpoints(struct address_space *space, pid_t thread, uint64_t inside,
                              unsigned *enabled);
/* Removes all breakpoints permanently. */
int space_release(struct address_space *space, pid_t thread);

/* Whether the original instruction is itself a trap, whose SIGTRAP the program must receive. */
bool breakpoint_covers_trap(const struct breakpoint *breakpoint);
/* Prepares a thread to resume from a breakpoint. If step->origin is then set, single-step it. */
int space_step_over(struct address_space *space, pid_t thread, struct registers *registers,
                    struct displaced_step *step);
/*
 * Moves the thread back to the original code. Call it at the next signal, even one that came before
 * the instruction ran.
 */
int step_finish(struct displaced_step *step, pid_t thread, struct registers *registers);
