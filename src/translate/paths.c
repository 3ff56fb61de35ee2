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
struct weighed_slot {
	struct slot_paths *memory;
	uint32_t count;
	uint64_t *times;
	/* For a path, the number of bits in its count of instructions with all that it calls. */
	uint8_t *heats;
};

struct path_reader {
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

static void read_modules(struct path_reader *reader)
{
	for (size_t i = 1; i <= reader->code->module_count && i < MOST_MODULES; i++) {
		const char *path = reader->code->modules[i];

		reader->files[i] = arena_strndup(&reader->arena, path, strnlen(path, PATH_MAX));
		reader->has_lines[i] =
			reader->visitor->has_lines(reader->visitor, reader->files[i]);
	}
}

/* A cell comes after the cell of its path. */
static struct path_cell checked_cell(const struct path_reader *reader,
                                     const struct weighed_slot *slot, uint32_t index)
{
	struct path_cell cell = slot->memory->cells[index];

	cell.path = cell.path < index ? cell.path : TRUNCATED_CELL;
	cell.block = cell.block < reader->block_count ? cell.block : 0;
	return cell;
}

static size_t visits_of(const struct path_reader *reader, const struct shared_block *block)
{
	return reader->has_lines[block->module % MOST_MODULES] ? block->mix.instructions : 1;
}

static void weigh_slot(struct path_reader *reader, struct weighed_slot *slot)
{
	struct arena arena = {0};
	uint64_t *totals = ARENA_NEW(&arena, uint64_t, slot->count);

	slot->times = ARENA_NEW(&reader->arena, uint64_t, slot->count);
	slot->heats = ARENA_NEW(&reader->arena, uint8_t, slot->count);
	for (size_t i = 0; slot->count > FIRST_CELL && i < CACHED_CELLS; i++)
		if (slot->memory->cache[i].cell < slot->count)
			slot->times[slot->memory->cache[i].cell] += slot->memory->cache[i].count;
	for (uint32_t i = slot->count; i-- > FIRST_CELL;) {
		const struct path_cell cell = checked_cell(reader, slot, i);

		slot->times[i] += cell.count;
		slot->heats[i] = (uint8_t)(totals[i] ? 64 - __builtin_clzll(totals[i]) : 0);
		totals[cell.path] +=
			totals[i] +
			slot->times[i] * reader->code->blocks[cell.block].mix.instructions;
	}
	slot->heats[ROOT_CELL] = slot->heats[TRUNCATED_CELL] = HEATS - 1;
	for (uint32_t i = FIRST_CELL; i < slot->count; i++) {
		const struct path_cell cell = checked_cell(reader, slot, i);

		reader->visits[slot->heats[cell.path]] +=
			visits_of(reader, &reader->code->blocks[cell.block]);
	}
	arena_free(&arena);
}

/* Returns the path through the block's last instruction. */
static uint32_t visit_block(const struct path_reader *reader, uint32_t path, uint32_t number,
                            uint64_t times)
{
	struct path_visitor *visitor = reader->visitor;
	const struct shared_block *block = &reader->code->blocks[number];
	const size_t visits = visits_of(reader, block);
	struct code_place place = {reader->files[block->module % MOST_MODULES] ?: "",
	                           block->offset};
	uint32_t leaf = path;

	for (size_t i = 0; i < visits; i++) {
		const union mix instruction =
			reader->code->instructions[(block->first_instruction + i) %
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

static void visit_slot(const struct path_reader *reader, const struct weighed_slot *slot)
{
	struct arena arena = {0};
	uint32_t *paths = ARENA_NEW(&arena, uint32_t, slot->count);

	paths[ROOT_CELL] = reader->visitor->root;
	paths[TRUNCATED_CELL] = reader->visitor->truncated;
	for (uint32_t i = FIRST_CELL; i < slot->count; i++) {
		const struct path_cell cell = checked_cell(reader, slot, i);

		if (slot->heats[cell.path] >= reader->least_heat)
			paths[i] =
				visit_block(reader, paths[cell.path], cell.block, slot->times[i]);
		else
			reader->merged[cell.block] += slot->times[i];
	}
	arena_free(&arena);
}

unsigned translator_visit_paths(struct translator *translator, struct path_visitor *visitor)
{
	struct path_reader *reader = ARENA_NEW(translator->arena, struct path_reader, 1);
	struct weighed_slot *slots =
		ARENA_NEW(&reader->arena, struct weighed_slot, translator->slot_count);

	reader->visitor = visitor;
	reader->code = map_shared_file(translator->fd, SHARED_CODE, sizeof *reader->code);
	reader->block_count = MIN(reader->code->block_count + 1, MOST_BLOCKS);
	reader->merged = ARENA_NEW(&reader->arena, uint64_t, reader->block_count);
	read_modules(reader);
	for (size_t i = 0; i < translator->slot_count; i++) {
		slots[i].memory = map_shared_file(translator->fd, SHARED_PATHS + i * SLOT_SPACING,
		                                  sizeof *slots->memory);
		slots[i].count = MIN(MAX(slots[i].memory->cell_count, FIRST_CELL), MOST_CELLS);
		weigh_slot(reader, &slots[i]);
	}
	reader->least_heat = HEATS - 1;
	for (uint64_t visits = 0;
	     reader->least_heat &&
	     (visits += reader->visits[reader->least_heat - 1]) <= MOST_VISITS;)
		reader->least_heat--;
	for (size_t i = 0; i < translator->slot_count; i++) {
		visit_slot(reader, &slots[i]);
		munmap(slots[i].memory, sizeof *slots->memory);
	}
	for (uint32_t i = 1; i < reader->block_count; i++)
		if (reader->merged[i])
			visit_block(reader, visitor->truncated, i, reader->merged[i]);

	const unsigned merges =
		reader->code->merges | (reader->least_heat ? 1U << MERGED_TOO_MANY : 0);

	munmap(reader->code, sizeof *reader->code);
	arena_free(&reader->arena);
	return merges;
}
