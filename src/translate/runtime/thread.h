/*
 * The runtime runs inside each process of the command. The program's own code never runs: the
 * thread is either in the code cache, with the program's registers and stack, or in the runtime, on
 * a stack of its own. The runtime has no libc, and uses no vector register and no thread-local
 * storage, so it disturbs none of the program's.
 *
 * start.c and loader.c set a process up. dispatch.c decides what runs next, whenever a thread
 * leaves the cache through switch.S. code/ makes and keeps the translations, and counting/ has
 * what they count. mappings.c knows where code is, and code_writes.c when it is overwritten.
 * syscalls.c passes system calls on, or gives them to the file that must see them.
 *
 * This header has what is kept for each thread. The gs segment points at it, since Linux programs
 * leave gs alone.
 */
#pragma once

/* Offsets in struct thread, for switch.S. */
#define THREAD_FLAGS 128
#define THREAD_NEXT 136
#define THREAD_DEFERRED 144
#define THREAD_OLD_MASK 152
#define THREAD_IS_ON_ALTSTACK 160
#define THREAD_EXIT 168
#define THREAD_SELF 176

/* Why a thread came to the runtime. A greater value is the address of a struct link. */
#define EXIT_RESUME 0 /* to go on at `pc` */
#define EXIT_SYSCALL_DONE 1
#define EXIT_SIGNAL 2 /* to run the handler at `pc` */
#define EXIT_SIGRETURN 3
#define EXIT_INDIRECT_JUMP 4 /* `target` is not in the table */
#define EXIT_INDIRECT_CALL 5

#ifndef __ASSEMBLER__

#include <stddef.h>

#include "translate/shared_calls.h"
#include "translate/shared_paths.h"

/* In the order of their encoding. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, REGISTERS };

enum { SIGNALS = 64, RETURN_BUCKETS = 256 };
enum { MOST_POPPED_BYTES = 256 }; /* by a return that also pops its arguments */

struct range {
	uint64_t start, end;
};

static inline bool range_has(struct range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* As rt_sigaction takes it. */
struct signal_action {
	uint64_t handler, flags, restorer, mask;
};

/* What the threads of a process share. A child of vfork has its own, in the same memory. */
struct process {
	int shared_fd;
	int32_t id, parent;
	uint64_t serial; /* tells it from the other processes that have used this memory */
	uint64_t arguments, arguments_size;
	bool is_traced;
	struct signal_action actions[SIGNALS + 1]; /* as the program set them */
};

/* A call in progress, for an exact profile. */
struct path_frame {
	uint64_t stack; /* the program's stack pointer before the call */
	uint64_t key;   /* of the callee's path */
};

struct thread {
	/* The program's state, while the thread is in the runtime. */
	uint64_t registers[REGISTERS], flags;
	uint64_t next;             /* where switch.S jumps on leaving */
	_Atomic uint64_t deferred; /* the signals to unblock on leaving */
	uint64_t old_mask, is_on_altstack, exit;
	struct thread *self;
	uint64_t pc;

	/* For translated code. */
	uint64_t target; /* of an indirect branch */
	uint64_t saved_rax, saved_rcx, saved_register, saved_flags;
	/* By the low byte of a return address, the code after the latest call that pushed one. */
	uint64_t returns[RETURN_BUCKETS];

	/* For counting/paths.c. */
	struct path_frame *frames, *top_frame, *last_frame, *altstack_frame;
	uint64_t syscall_block;
	uint32_t last_cell;
	/* For counting/functions.c. */
	uint64_t unwatched_stack, unwatched_size; /* no call can have ended in this range */
	struct range own_stack;
	uint64_t deepest_stack;
	uint64_t resolver_stack, resolved;
	uint64_t caller_stacks[MOST_FUNCTIONS];

	atomic_bool is_used;
	atomic_bool is_in_cache; /* it may hold an address in the cache */
	volatile bool uses_lock; /* from the start of lock() to the end of unlock() */
	volatile bool has_deferred_signal;
	bool is_vfork_child;
	struct thread *next_thread;
	struct process *process;
	struct range altstack;
	uint64_t sigreturn_mask;
	bool was_on_altstack;   /* when it last left the runtime */
	uint64_t fault_address; /* of code that cannot be fetched */
	uint64_t clone_flags, first_stack;
	void *exec_room;
	size_t exec_room_size;
	uint32_t slot_index;
	uint64_t slot_owner;             /* the serial number of the process that took the slot */
	struct translator_counts paused; /* what requests leave out; see request.h */
	bool is_paused;
	struct process own_process;

	/* These are mapped from the shared file. The last two exist only if they are needed. */
	struct slot slot;
	struct slot_calls calls;
	_Alignas(PAGE_BYTES) struct slot_paths paths;
};

_Static_assert(offsetof(struct thread, flags) == THREAD_FLAGS &&
                       offsetof(struct thread, next) == THREAD_NEXT &&
                       offsetof(struct thread, deferred) == THREAD_DEFERRED &&
                       offsetof(struct thread, old_mask) == THREAD_OLD_MASK &&
                       offsetof(struct thread, is_on_altstack) == THREAD_IS_ON_ALTSTACK &&
                       offsetof(struct thread, exit) == THREAD_EXIT &&
                       offsetof(struct thread, self) == THREAD_SELF,
               "switch.S uses these offsets");

extern struct shared_header *shared;
/* Every thread of this address space, and those that are kept for reuse. */
extern struct thread *threads;
/* What /proc/self/exe should show. */
extern char program_path[sizeof threads->slot.program];

static inline struct thread *current_thread(void)
{
	struct thread *thread;

	__asm__ volatile("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF));
	return thread;
}

/* Returns an unused thread, with its stack below it. The caller holds the lock. */
struct thread *thread_make(void);
/* Makes it the current thread. */
void thread_adopt(struct thread *thread);
/* fork, vfork, clone and clone3. */
long thread_clone(struct thread *thread);
_Noreturn void thread_exit(struct thread *thread, long status);
_Noreturn void process_exit(struct thread *thread, long status);
void free_exec_room(struct thread *thread);

#endif
