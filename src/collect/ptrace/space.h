/*
 * The breakpoints in one address space. One is put in as soon as it is wanted, but taken out only
 * when a thread hits it in vain, so that each call changes little. `thread` is any stopped one.
 */
#pragma once

#include "base/arena.h"
#include "collect/ptrace/debug_registers.h"

/* Functions are numbered as on the command line, and sets of them are the bits of a word. */
enum { MAX_FUNCTIONS = 64 };

static inline bool has_function(uint64_t set, size_t function)
{
	return set >> function & 1;
}

/* Places that tell the tracer something. All but the first matter only during a call. */
enum hook {
	HOOK_NONE,
	HOOK_START,   /* the libraries may be ready, and none of the program has run */
	HOOK_LONGJMP, /* its first argument holds the new stack pointer */
	HOOK_UNWIND,  /* its second argument is where an exception will land */
	HOOK_SWITCH,  /* the thread moves to another stack */
};

struct breakpoint {
	uint64_t address;
	uint64_t functions; /* those that begin here */
	enum hook hook;
	size_t waiters; /* calls that return here, and exceptions that land here */
	bool armed;
	uint8_t covered[MAX_TRAP_BYTES];
	bool slot_is_known;
	uint8_t slot[DETOUR_BYTES]; /* what its place in the scratch memory holds */
};

/* What the kernel told the program at exec. */
struct exec_facts {
	uint64_t entry, hardware_caps;
	uint64_t pointer_guard; /* glibc's secret for the pointers in a jmp_buf */
	uint64_t loader_state;  /* the address of glibc's _r_debug, or 0 */
};

struct space {
	struct arena arena;
	struct breakpoint *breakpoints; /* never forgotten: a late trap is still recognised */
	size_t breakpoint_count;
	size_t threads, open_calls;
	size_t threads_inside[MAX_FUNCTIONS];
	uint64_t scratch; /* for pcount's code: a NOP, a trap, and each breakpoint's detour */
	struct exec_facts facts;
	/*
	 * With several threads, debug registers stand in for the breakpoints at entries if they
	 * can. Then a thread does not stop in its own recursion because another is outside.
	 */
	uint64_t watched[DEBUG_REGISTERS];
	size_t watched_count;
	bool is_watching;
	bool is_unchecked; /* a fork's copy: other threads may have changed the original since */
	bool is_released;
};

/* A thread that is running the instruction under a breakpoint, elsewhere. */
struct step {
	uint64_t home, slot; /* home is 0 if there is none */
	struct detour detour;
	uint64_t own_value; /* of the borrowed register */
};

struct space *space_make(void);
struct space *space_fork(const struct space *parent);
/* Frees it after its last thread. */
void space_leave(struct space *space);
int space_map_scratch(struct space *space, struct remote_thread *remote);

/* A breakpoint's pointer holds until the next is added. NULL if there is none. */
struct breakpoint *space_find(const struct space *space, uint64_t address);
int space_find_or_add(struct space *space, uint64_t address, struct breakpoint **breakpoint);
/* Makes one more, or one fewer, wait for a thread to reach an address. */
int space_await(struct space *space, pid_t thread, uint64_t address);
void space_stop_awaiting(struct space *space, uint64_t address);
int space_arm_wanted(struct space *space, pid_t thread);
/* Needs every thread stopped. */
void space_start_watching(struct space *space);
/* Brings a thread's debug registers, which `enabled` remembers, in line with the calls it is in. */
int space_update_watches(struct space *space, pid_t thread, uint64_t inside, unsigned *enabled);
/* Takes all out for good. */
int space_release(struct space *space, pid_t thread);

/* Whether the program has a trap of its own there, whose signal it must get. */
bool breakpoint_covers_trap(const struct breakpoint *breakpoint);
/* Sets a thread to go on from a breakpoint. If that begins a step, it must be single-stepped. */
int space_pass(struct space *space, pid_t thread, struct registers *registers, struct step *step);
/* Brings it home at the next signal, which may have come before the instruction ran. */
int step_finish(struct step *step, pid_t thread, struct registers *registers);
