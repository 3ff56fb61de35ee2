/*
 * The part of the shared file for an exact profile: how often each block ran on each call path.
 *
 * Blocks are numbered once for all processes, by their file and offset. Each slot then has a cell
 * for every block and path. The cell of a call instruction is itself the path of what it calls, so
 * the cells form a tree. Translated code counts in a small cache of the cells.
 */
#pragma once

#include <linux/limits.h>
#include <sys/stat.h>

#include "base/macros.h"
#include "translate/shared.h"

enum {
	MOST_MODULES = 1 << 13,
	MOST_BLOCKS = 1 << 22,
	MOST_BLOCK_INSTRUCTIONS = 1 << 24,
	BLOCK_BUCKETS = 1 << 18,
	CACHED_CELLS = 1 << 15,
	CELL_BUCKETS = 1 << 21,
	MOST_CELLS = 1 << 23,
};

/* These two cells stand for no block. */
enum { ROOT_CELL, TRUNCATED_CELL, FIRST_CELL };

struct shared_block {
	uint64_t offset; /* in the module; the address if there is none */
	union mix mix;
	uint32_t module; /* from 1; 0 for generated code */
	uint32_t first_instruction;
	uint32_t next;
	bool is_looping; /* a copy of the block, for the jumps that go back to it */
};

/* Why two call paths are not kept apart. */
enum path_merge { MERGED_RECURSION, MERGED_TOO_MANY, MERGED_STACK_SWITCH, PATH_MERGES };

/* Tells a file from one that takes its path later. */
static inline uint64_t file_version(const struct stat *file)
{
	return (uint64_t)file->st_mtim.tv_sec * NS_PER_S + (uint64_t)file->st_mtim.tv_nsec +
	       ((uint64_t)file->st_size << 32) + (file->st_ino << 48 | file->st_ino >> 16);
}

struct shared_code {
	_Atomic uint32_t module_count, block_count, instruction_count;
	_Atomic unsigned merges; /* a bit for each enum path_merge */
	_Atomic uint32_t buckets[BLOCK_BUCKETS];
	_Atomic uint64_t module_hashes[MOST_MODULES];
	uint64_t module_versions[MOST_MODULES]; /* by file_version(); 0 if it is unknown */
	char modules[MOST_MODULES][PATH_MAX];
	struct shared_block blocks[MOST_BLOCKS];
	/* The mix of each instruction, with its length in place of the number of instructions. */
	union mix instructions[MOST_BLOCK_INSTRUCTIONS];
};

struct path_cell {
	uint64_t count;
	uint32_t path; /* the cell of the call that it runs under */
	uint32_t block;
	uint32_t next;   /* in its bucket */
	uint32_t callee; /* of a call: the path of what it calls, if that is known yet */
	uint16_t depth;
	bool is_new_call; /* none of its callers is the same call instruction */
};

struct cached_cell {
	uint64_t key, count, callee_key;
	uint64_t cell;
};

struct slot_paths {
	struct cached_cell cache[CACHED_CELLS];
	uint32_t buckets[CELL_BUCKETS];
	_Atomic uint32_t cell_count;
	struct path_cell cells[MOST_CELLS];
};
