/*
 * The collector for --profile under --instrument. It reads the cells of translate/shared_paths.h
 * into an address tree. A large program has millions of cells, too many for the tree, so the paths
 * with the fewest instructions are merged first. The command could have damaged the file, so
 * indexes are checked.
 */
#include <sys/mman.h>

#include "collect/profile/address_tree.h"
#include "collect/translated.h"
#include "translate/host.h"
#include "translate/shared_paths.h"

/* A path's magnitude is the number of bits in its count of instructions, with all that it calls. */
enum { MOST_NODES = 500000, MAGNITUDES = 65 };

struct slot_cells {
	struct slot_paths *memory;
	uint32_t count;
	uint64_t *times; /* how often each cell's block ran, with what the cache still held */
	uint8_t *magnitudes;
};

struct reader {
	const struct pass *pass;
	struct arena *arena;
	struct address_tree *tree;
	uint32_t truncated;
	struct scaled_count *counts;
	struct shared_code *code;
	uint32_t block_count;
	const char *files[MOST_MODULES];
	bool has_lines[MOST_MODULES];
	uint64_t nodes[MAGNITUDES]; /* how many the paths of each magnitude would need */
	uint64_t *merged; /* for each block, how often it ran on the paths that are left out */
};

/* A file that has been replaced since it ran is named as the kernel would, and so is not read. */
static const char *module_path(const struct reader *reader, size_t module)
{
	const char *path =
		arena_format(reader->arena, "%.*s", PATH_MAX, reader->code->modules[module]);
	const uint64_t version = reader->code->module_versions[module];
	struct stat file;

	if (version && !stat(path, &file) && file_version(&file) != version)
		return arena_format(reader->arena, "%s (deleted)", path);
	return path;
}

static void read_modules(struct reader *reader)
{
	for (size_t i = 1; i <= reader->code->module_count && i < MOST_MODULES; i++) {
		reader->files[i] = module_path(reader, i);
		reader->has_lines[i] = address_tree_has_lines(reader->tree, reader->files[i]);
	}
}

/* A cell comes after the cell of its path. */
static struct path_cell checked_cell(const struct reader *reader, const struct slot_cells *slot,
                                     uint32_t index)
{
	struct path_cell cell = slot->memory->cells[index];

	cell.path = cell.path < index ? cell.path : TRUNCATED_CELL;
	cell.block = cell.block < reader->block_count ? cell.block : 0;
	return cell;
}

/* Each instruction gets a node. In a file with no lines, the first stands for the whole block. */
static size_t nodes_of(const struct reader *reader, const struct shared_block *block)
{
	return reader->has_lines[block->module % MOST_MODULES] ? block->mix.instructions : 1;
}

static struct slot_cells read_slot(struct reader *reader, size_t index)
{
	SCRATCH_ARENA(scratch);
	struct slot_paths *memory = map_shared_file(
		reader->pass->translator->fd, SHARED_PATHS + index * SLOT_SPACING, sizeof *memory);
	const uint32_t used = memory->cell_count, count = MIN(MAX(used, FIRST_CELL), MOST_CELLS);
	struct slot_cells slot = {memory, count, ARENA_NEW(reader->arena, uint64_t, count),
	                          ARENA_NEW(reader->arena, uint8_t, count)};
	uint64_t *totals = ARENA_NEW(&scratch, uint64_t, count);

	for (size_t i = 0; count > FIRST_CELL && i < CACHED_CELLS; i++)
		if (memory->cache[i].cell < count)
			slot.times[memory->cache[i].cell] += memory->cache[i].count;
	for (uint32_t i = count; i-- > FIRST_CELL;) {
		const struct path_cell cell = checked_cell(reader, &slot, i);

		slot.times[i] += cell.count;
		slot.magnitudes[i] = (uint8_t)(totals[i] ? 64 - __builtin_clzll(totals[i]) : 0);
		totals[cell.path] +=
			totals[i] +
			slot.times[i] * reader->code->blocks[cell.block].mix.instructions;
	}
	slot.magnitudes[ROOT_CELL] = slot.magnitudes[TRUNCATED_CELL] = MAGNITUDES - 1;
	for (uint32_t i = FIRST_CELL; i < count; i++) {
		const struct path_cell cell = checked_cell(reader, &slot, i);

		reader->nodes[slot.magnitudes[cell.path]] +=
			nodes_of(reader, &reader->code->blocks[cell.block]);
	}
	return slot;
}

static unsigned least_kept_magnitude(const struct reader *reader)
{
	unsigned least = MAGNITUDES - 1;

	for (uint64_t nodes = 0; least && (nodes += reader->nodes[least - 1]) <= MOST_NODES;)
		least--;
	return least;
}

static void add_counts(const struct reader *reader, uint32_t node, union mix mix, uint64_t times)
{
	struct translator_counts counts = {0};

	add_mix(counts.events, mix, times);
	schedule_translate(reader->pass->plan->schedule, &counts, 0, reader->counts);
	for (size_t i = 0; i < reader->pass->result->event_count; i++)
		if (reader->counts[i].value > 0)
			address_tree_count(reader->tree, node, i, (double)reader->counts[i].value);
}

/* Returns the node of the block's last instruction. */
static uint32_t add_block(const struct reader *reader, uint32_t caller, uint32_t number,
                          uint64_t times)
{
	const struct shared_block *block = &reader->code->blocks[number];
	const char *file = reader->files[block->module % MOST_MODULES] ?: "";
	const size_t count = nodes_of(reader, block);
	uint64_t offset = block->offset;
	uint32_t node = caller;

	for (size_t i = 0; i < count; i++) {
		union mix one = reader->code->instructions[(block->first_instruction + i) %
		                                           MOST_BLOCK_INSTRUCTIONS];

		node = address_tree_call(reader->tree, caller, file, offset);
		offset += one.instructions;
		one.instructions = 1;
		add_counts(reader, node, count > 1 ? one : block->mix, times);
		if (!i && times && !block->is_looping)
			address_tree_add_calls(reader->tree, node, (double)times);
	}
	return node;
}

static void add_cells(const struct reader *reader, const struct slot_cells *slot,
                      unsigned least_magnitude)
{
	SCRATCH_ARENA(scratch);
	uint32_t *nodes = ARENA_NEW(&scratch, uint32_t, slot->count);

	nodes[ROOT_CELL] = STACK_ROOT;
	nodes[TRUNCATED_CELL] = reader->truncated;
	for (uint32_t i = FIRST_CELL; i < slot->count; i++) {
		const struct path_cell cell = checked_cell(reader, slot, i);

		if (slot->magnitudes[cell.path] >= least_magnitude)
			nodes[i] = add_block(reader, nodes[cell.path], cell.block, slot->times[i]);
		else
			reader->merged[cell.block] += slot->times[i];
	}
}

/* Returns a bit for each enum path_merge. */
static unsigned read_paths(const struct pass *pass, struct address_tree *tree)
{
	SCRATCH_ARENA(arena);
	const size_t slot_count = pass->translator->slot_count;
	struct slot_cells *slots = ARENA_NEW(&arena, struct slot_cells, slot_count);
	struct reader *reader = ARENA_NEW(&arena, struct reader, 1);

	reader->pass = pass;
	reader->arena = &arena;
	reader->tree = tree;
	reader->truncated = address_tree_truncated(tree);
	reader->counts = ARENA_NEW(&arena, struct scaled_count, pass->result->event_count);
	reader->code = map_shared_file(pass->translator->fd, SHARED_CODE, sizeof *reader->code);
	reader->block_count = MIN(reader->code->block_count + 1, MOST_BLOCKS);
	reader->merged = ARENA_NEW(&arena, uint64_t, reader->block_count);
	read_modules(reader);
	for (size_t i = 0; i < slot_count; i++)
		slots[i] = read_slot(reader, i);

	const unsigned least = least_kept_magnitude(reader);
	const unsigned merges = reader->code->merges | (least ? 1U << MERGED_TOO_MANY : 0);

	for (size_t i = 0; i < slot_count; i++) {
		add_cells(reader, &slots[i], least);
		munmap(slots[i].memory, sizeof *slots->memory);
	}
	for (uint32_t i = 1; i < reader->block_count; i++)
		if (reader->merged[i])
			add_block(reader, reader->truncated, i, reader->merged[i]);
	munmap(reader->code, sizeof *reader->code);
	return merges;
}

static void finish(struct collector *collector)
{
	static const char *const causes[PATH_MERGES] = {
		[MERGED_RECURSION] = "where functions recurse",
		[MERGED_TOO_MANY] = "under [truncated], which lowers the counts with callees",
		[MERGED_STACK_SWITCH] = "under [truncated], where the program switched stacks",
	};
	struct result *result = collector->pass->result;
	struct address_tree *tree = address_tree_new(result->event_count, NULL);
	const unsigned merges = read_paths(collector->pass, tree);

	address_tree_finish_exact(tree, result);
	address_tree_free(tree);
	for (size_t i = 0; i < PATH_MERGES; i++)
		if (merges >> i & 1)
			NOTE(result, NOTE_PATHS_MERGED, .cause = causes[i]);
}

void exact_profile_add(struct pass *pass)
{
	collector_add(pass, sizeof(struct collector), (struct collector){.finish = finish});
}
