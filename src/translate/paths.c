/* pcount's side of shared_paths.h. The command could have damaged it, so indexes are checked. */
#include "translate/paths.h"

#include <string.h>
#include <sys/mman.h>

#include "translate/host.h"
#include "translate/shared_paths.h"

struct reading {
	struct path_visitor *visitor;
	const struct shared_code *code;
	const char **files;
	bool *has_lines;
	struct task_record *tasks;
	size_t task_count;
};

static void read_modules(struct reading *reading, struct arena *arena)
{
	const size_t count = MIN(reading->code->module_count + 1, MOST_MODULES);

	reading->files = ARENA_NEW(arena, const char *, MOST_MODULES);
	reading->has_lines = ARENA_NEW(arena, bool, MOST_MODULES);
	for (size_t i = 1; i < count; i++) {
		const char *path = reading->code->modules[i];

		reading->files[i] = arena_strndup(arena, path, strnlen(path, PATH_MAX));
		reading->has_lines[i] =
			reading->visitor->has_lines(reading->visitor, reading->files[i]);
	}
}

/* Returns the path through the block's first instruction. */
static uint32_t visit_block(const struct reading *reading, uint32_t path,
                            const struct shared_block *block, uint64_t times)
{
	struct path_visitor *visitor = reading->visitor;
	const size_t module = block->module % MOST_MODULES;
	const bool is_split = reading->has_lines[module];
	struct code_place place = {reading->files[module] ?: "", block->offset};
	uint32_t first = 0;

	for (size_t i = 0; !i || (is_split && times && i < block->mix.instructions); i++) {
		const union mix instruction =
			reading->code->instructions[(block->first_instruction + i) %
		                                    MOST_BLOCK_INSTRUCTIONS];
		const uint32_t leaf = visitor->extend(visitor, path, place);
		struct translator_counts counts = {0};

		add_mix(counts.events, is_split ? instruction_mix(instruction) : block->mix, times);
		visitor->count(visitor, leaf, &counts, i || block->is_looping ? 0 : times);
		place.offset += instruction.instructions;
		first = i ? first : leaf;
	}
	return first;
}

/* A cell comes after the cell of its path. */
static void visit_slot(const struct reading *reading, const struct slot_paths *slot)
{
	struct path_visitor *visitor = reading->visitor;
	const uint32_t count = MIN(slot->cell_count, MOST_CELLS);
	struct arena arena = {0};
	uint64_t *cached = ARENA_NEW(&arena, uint64_t, count + FIRST_CELL);
	uint32_t *paths = ARENA_NEW(&arena, uint32_t, count + FIRST_CELL), task = 0;

	for (size_t i = 0; count && i < CACHED_CELLS; i++)
		if (slot->cache[i].cell < count)
			cached[slot->cache[i].cell] += slot->cache[i].count;
	paths[ROOT_CELL] = visitor->root;
	paths[TRUNCATED_CELL] = visitor->truncated;
	for (uint32_t i = FIRST_CELL; i < count; i++) {
		const struct path_cell cell = slot->cells[i];

		if (cell.task != task && cell.task - 1 < reading->task_count) {
			task = cell.task;
			visitor->begin_task(visitor, reading->tasks[task - 1].thread,
			                    reading->tasks[task - 1].process);
		}
		paths[i] = visit_block(reading, paths[cell.path < i ? cell.path : TRUNCATED_CELL],
		                       &reading->code->blocks[cell.block % MOST_BLOCKS],
		                       cell.count + cached[i]);
	}
	arena_free(&arena);
}

unsigned translator_visit_paths(struct translator *translator, struct path_visitor *visitor)
{
	struct shared_code *code = map_shared_file(translator->fd, SHARED_CODE, sizeof *code);
	struct reading reading = {.visitor = visitor, .code = code};
	const unsigned merges = code->merges;

	reading.task_count = read_task_records(translator, translator->arena, &reading.tasks);
	read_modules(&reading, translator->arena);
	for (size_t i = 0; i < translator->slot_count; i++) {
		struct slot_paths *slot = map_shared_file(
			translator->fd, SHARED_PATHS + i * SLOT_SPACING, sizeof *slot);

		visit_slot(&reading, slot);
		munmap(slot, sizeof *slot);
	}
	munmap(code, sizeof *code);
	return merges;
}
