/*
 * pcount's side of shared_paths.h. A large program has millions of cells, so only the hottest paths
 * are kept apart. The command could have damaged the file, so indexes are checked.
 */
#include "translate/paths.h"

#include <string.h>
#include <sys/mman.h>

#include "translate/host.h"
#include "translate/shared_paths.h"

enum { MOST_VISITS = 500000, HEATS = 65 };

/* One slot's cells, with what the cache still held. */
struct slot_reading {
	struct slot_paths *memory;
	uint32_t count;
	uint64_t *times;
	/* For a path, the number of bits in its count of instructions with all that it calls. */
	uint8_t *heats;
};

struct reading {
	struct arena arena;
	struct path_visitor *visitor;
	struct shared_code *code;
	const char *files[MOST_MODULES];
	bool has_lines[MOST_MODULES];
	uint32_t block_count;
	uint64_t visits[HEATS]; /* how many the paths of each heat would take */
	unsigned least_heat;
	uint64_t *merged; /* for each block, how often it ran on the paths that are left out */
};

static void read_modules(struct reading *reading)
{
	for (size_t i = 1; i <= reading->code->module_count && i < MOST_MODULES; i++) {
		const char *path = reading->code->modules[i];

		reading->files[i] = arena_strndup(&reading->arena, path, strnlen(path, PATH_MAX));
		reading->has_lines[i] =
			reading->visitor->has_lines(reading->visitor, reading->files[i]);
	}
}

/* A cell comes after the cell of its path. */
static struct path_cell checked_cell(const struct reading *reading, const struct slot_reading *slot,
                                     uint32_t index)
{
	struct path_cell cell = slot->memory->cells[index];

	cell.path = cell.path < index ? cell.path : TRUNCATED_CELL;
	cell.block = cell.block < reading->block_count ? cell.block : 0;
	return cell;
}

static size_t visits_of(const struct reading *reading, const struct shared_block *block)
{
	return reading->has_lines[block->module % MOST_MODULES] ? block->mix.instructions : 1;
}

static void weigh_slot(struct reading *reading, struct slot_reading *slot)
{
	struct arena arena = {0};
	uint64_t *totals = ARENA_NEW(&arena, uint64_t, slot->count);

	slot->times = ARENA_NEW(&reading->arena, uint64_t, slot->count);
	slot->heats = ARENA_NEW(&reading->arena, uint8_t, slot->count);
	for (size_t i = 0; slot->count > FIRST_CELL && i < CACHED_CELLS; i++)
		if (slot->memory->cache[i].cell < slot->count)
			slot->times[slot->memory->cache[i].cell] += slot->memory->cache[i].count;
	for (uint32_t i = slot->count; i-- > FIRST_CELL;) {
		const struct path_cell cell = checked_cell(reading, slot, i);

		slot->times[i] += cell.count;
		slot->heats[i] = (uint8_t)(totals[i] ? 64 - __builtin_clzll(totals[i]) : 0);
		totals[cell.path] +=
			totals[i] +
			slot->times[i] * reading->code->blocks[cell.block].mix.instructions;
	}
	slot->heats[ROOT_CELL] = slot->heats[TRUNCATED_CELL] = HEATS - 1;
	for (uint32_t i = FIRST_CELL; i < slot->count; i++) {
		const struct path_cell cell = checked_cell(reading, slot, i);

		reading->visits[slot->heats[cell.path]] +=
			visits_of(reading, &reading->code->blocks[cell.block]);
	}
	arena_free(&arena);
}

/* Returns the path through the block's last instruction. */
static uint32_t visit_block(const struct reading *reading, uint32_t path, uint32_t number,
                            uint64_t times)
{
	struct path_visitor *visitor = reading->visitor;
	const struct shared_block *block = &reading->code->blocks[number];
	const size_t visits = visits_of(reading, block);
	struct code_place place = {reading->files[block->module % MOST_MODULES] ?: "",
	                           block->offset};
	uint32_t leaf = path;

	for (size_t i = 0; i < visits; i++) {
		const union mix instruction =
			reading->code->instructions[(block->first_instruction + i) %
		                                    MOST_BLOCK_INSTRUCTIONS];
		struct translator_counts counts = {0};

		add_mix(counts.events, visits > 1 ? instruction_mix(instruction) : block->mix,
		        times);
		leaf = visitor->extend(visitor, path, place);
		visitor->count(visitor, leaf, &counts, i || block->is_looping ? 0 : times);
		place.offset += instruction.instructions;
	}
	return leaf;
}

static void visit_slot(const struct reading *reading, const struct slot_reading *slot)
{
	struct arena arena = {0};
	uint32_t *paths = ARENA_NEW(&arena, uint32_t, slot->count);

	paths[ROOT_CELL] = reading->visitor->root;
	paths[TRUNCATED_CELL] = reading->visitor->truncated;
	for (uint32_t i = FIRST_CELL; i < slot->count; i++) {
		const struct path_cell cell = checked_cell(reading, slot, i);

		if (slot->heats[cell.path] >= reading->least_heat)
			paths[i] =
				visit_block(reading, paths[cell.path], cell.block, slot->times[i]);
		else
			reading->merged[cell.block] += slot->times[i];
	}
	arena_free(&arena);
}

unsigned translator_visit_paths(struct translator *translator, struct path_visitor *visitor)
{
	struct reading *reading = ARENA_NEW(translator->arena, struct reading, 1);
	struct slot_reading *slots =
		ARENA_NEW(&reading->arena, struct slot_reading, translator->slot_count);

	reading->visitor = visitor;
	reading->code = map_shared_file(translator->fd, SHARED_CODE, sizeof *reading->code);
	reading->block_count = MIN(reading->code->block_count + 1, MOST_BLOCKS);
	reading->merged = ARENA_NEW(&reading->arena, uint64_t, reading->block_count);
	read_modules(reading);
	for (size_t i = 0; i < translator->slot_count; i++) {
		slots[i].memory = map_shared_file(translator->fd, SHARED_PATHS + i * SLOT_SPACING,
		                                  sizeof *slots->memory);
		slots[i].count = MIN(MAX(slots[i].memory->cell_count, FIRST_CELL), MOST_CELLS);
		weigh_slot(reading, &slots[i]);
	}
	reading->least_heat = HEATS - 1;
	for (uint64_t visits = 0;
	     reading->least_heat &&
	     (visits += reading->visits[reading->least_heat - 1]) <= MOST_VISITS;)
		reading->least_heat--;
	for (size_t i = 0; i < translator->slot_count; i++) {
		visit_slot(reading, &slots[i]);
		munmap(slots[i].memory, sizeof *slots->memory);
	}
	for (uint32_t i = 1; i < reading->block_count; i++)
		if (reading->merged[i])
			visit_block(reading, visitor->truncated, i, reading->merged[i]);

	const unsigned merges =
		reading->code->merges | (reading->least_heat ? 1U << MERGED_TOO_MANY : 0);

	munmap(reading->code, sizeof *reading->code);
	arena_free(&reading->arena);
	return merges;
}
