/*
 * The code cache, which all threads share.
 *
 * A unit is a stretch of the program that was translated in one go: basic blocks in a row, up to
 * the first unconditional jump. An entry is a way into a unit, and a link is a way out. Marks say
 * what the program's state is at each place in a unit. Only the holder of the lock may change
 * anything. No memory is reused before a flush, so any thread that is in the cache may read.
 */
#pragma once

#include "translate/runtime/thread.h"

enum {
	MOST_UNIT_INSTRUCTIONS = 127, /* with more, a block could overflow a field of union mix */
	LONGEST_UNIT = 1024,          /* in bytes of the program */
	TABLE_BUCKETS = 1 << 16,
	NO_BLOCK = 0xff,
};

/*
 * How a branch arrives. A call has pushed an address in the cache, which the entry drops. Only an
 * exact profile tells loops from other jumps, since a loop to a function's start is no call.
 * Otherwise BY_LOOP is for blocks that no link may lead to: the copies in an unrolled loop, and
 * writable code that an earlier block has compared.
 */
enum arrival { BY_JUMP, BY_LOOP, BY_CALL, BY_INDIRECT_JUMP, BY_INDIRECT_CALL };

struct entry {
	uint64_t address;
	union mix mix; /* of the block that it begins, if it is BY_JUMP or BY_LOOP */
	uint32_t code;
	_Atomic uint32_t next; /* in its bucket */
	uint32_t links;        /* the first of those that jump here */
	uint32_t block : 24;   /* its number in an exact profile */
	uint32_t arrival : 8;
};

enum link_reason {
	LINK_JUMP = BY_JUMP,
	LINK_LOOP = BY_LOOP,
	LINK_CALL = BY_CALL,
	/* For these, the address is that of the next instruction. */
	LINK_SYSCALL,
	LINK_CPUID,
	LINK_XGETBV,
	LINK_REQUEST,
	LINK_UNTRANSLATABLE, /* the instruction at the address is unknown or unsupported */
	/* The rest are the checks of prologue.c. rax, rcx and the flags are still saved. */
	LINK_STALE,
	LINK_FUNCTION,
	LINK_RESOLVER,
	LINK_STACK_SWITCH,
	LINK_PATH,
	LINK_UNWINDING,
	LINK_STRAY_RETURN,
};

struct link {
	uint8_t stub[19]; /* code that enters the runtime with this link as the exit */
	uint8_t reason;
	uint32_t site; /* of the 32-bit distance in the jump */
	union {
		uint32_t next;  /* among the links to the same entry */
		uint32_t entry; /* of LINK_PATH: the block to try again */
	};
	uint32_t unit;
	uint64_t address;
};

/* Where a mark finds the address of the program's next instruction. */
enum place {
	PLACE_COPY,   /* `offset` into the unit, plus the distance from the mark */
	PLACE_FIXED,  /* `offset` into the unit */
	PLACE_TARGET, /* thread->target */
	PLACE_POPPED, /* just below the program's stack pointer */
};

/* It holds from `code` up to the next mark. */
struct mark {
	uint16_t code; /* from the start of the unit */
	int16_t offset;
	uint8_t block; /* among the unit's entries; NO_BLOCK if the counts need no correction */
	int8_t stack;  /* the program's stack pointer is this much higher */
	uint16_t place : 2;
	uint16_t increments : 3; /* how many of the block's have been made */
	uint16_t is_path_counted : 1, is_frame_pushed : 1;
	uint16_t is_rax_saved : 1, is_rcx_saved : 1, are_flags_saved : 1;
	uint16_t saved_register : 4; /* a register that is in thread->saved_register; 0 for none */
	uint16_t follows_check : 1;  /* the check of an indirect branch's target jumps here */
};

struct unit {
	uint64_t start;
	uint64_t function; /* where the call went from which jumps first led here */
	uint32_t code, first_mark, first_entry;
	uint32_t next; /* in its page's bucket */
	uint16_t size, mark_count, entry_count;
	bool is_dead;
};

struct cache {
	uint8_t *code; /* where the next unit goes */
	struct unit *units;
	struct entry *entries; /* index 0 is unused, here and among the units and links */
	struct mark *marks;
	struct link *links;
	_Atomic uint32_t unit_count;
	uint32_t entry_count, mark_count, link_count;
	uint32_t generation; /* each flush changes it */

	/* Where an indirect jump and an indirect call go, by the low 16 bits of the target. */
	uint32_t tables[2][TABLE_BUCKETS];
	/* What thread->returns holds at first, and where a return goes that it did not expect. */
	uint32_t first_return, return_miss;
};

extern struct cache cache;

void cache_init(void);
/* Drops all translations, and waits until no thread is in the cache. */
void cache_flush(void);
bool cache_is_full(void);

/* Starts to fetch what finding and translating that address will read, as both are cold. */
void cache_prefetch(uint64_t address);
/* NULL if there is none. */
struct entry *cache_find(uint64_t address, enum arrival arrival);
/* NULL if that is no place in a unit. */
const struct unit *cache_unit_at(uint64_t code);

/* The unit is not visible until cache_end_unit(). */
struct unit *cache_begin_unit(uint64_t start);
struct entry *cache_add_entry(uint64_t address, enum arrival arrival);
/* Makes a link, and points the jump whose distance is at `site` to its stub. */
struct link *cache_add_link(enum link_reason reason, uint64_t address, uint8_t *site);
void cache_end_unit(struct unit *unit);

/* Points a link straight at an entry. */
void cache_connect(struct link *link, struct entry *entry);
void cache_kill(struct unit *unit);
void cache_invalidate(uint64_t start, uint64_t end);
