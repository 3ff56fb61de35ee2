#include "translate/runtime/counting/paths.h"

#include "translate/runtime/counting/counts.h"
#include "translate/runtime/counting/slots.h"
#include "translate/runtime/proc_maps.h"
#include "translate/runtime/support.h"

enum {
	MOST_FRAMES = 1 << 20,
	DEEPEST_PATH = 500,
	CELLS_WITH_WHOLE_PATHS = 3 << 20, /* with more, a new path keeps only its last call */
	CELLS_WITH_CALLERS = 4 << 20,     /* with more, a new block keeps no path */
};

static struct shared_code *code;

/* The latest mappings that code was found in, since reading /proc/self/maps is slow. */
static struct known_mapping {
	struct range range;
	uint64_t offset;
	uint32_t module;
} known_mappings[256];
static size_t known_count; /* it may pass the length, and the oldest are then replaced */

static uint32_t hash(uint64_t number)
{
	return (uint32_t)(number * GOLDEN_RATIO >> 32);
}

void paths_forget_mappings(void)
{
	known_count = 0;
}

static uint32_t module_of(const char *path)
{
	struct stat file = {0};
	const uint64_t version = SYSTEM_CALL(stat, path, &file) ? 0 : file_version(&file);
	uint64_t key = version + 1;

	for (const char *next = path; *next; next++)
		key = (key + (uint8_t)*next) * GOLDEN_RATIO;
	for (uint32_t i = 1; i <= code->module_count && i < MOST_MODULES; i++)
		if (code->module_hashes[i] == key)
			return i;

	const uint32_t module = ++code->module_count;

	if (module >= MOST_MODULES)
		fail("the command runs code from too many files for an exact profile");
	memcpy(code->modules[module], path, strlen(path));
	code->module_versions[module] = version;
	code->module_hashes[module] = key;
	return module;
}

static struct known_mapping mapping_at(uint64_t address)
{
	static struct mapping mapping;

	for (size_t i = 0; i < MIN(known_count, LENGTH(known_mappings)); i++)
		if (range_has(known_mappings[i].range, address))
			return known_mappings[i];
	if (!find_mapping(address, &mapping))
		fail("an exact profile needs /proc, to tell which file the code is from");

	struct known_mapping found = {mapping.range, mapping.range.start, 0};

	if (*mapping.path)
		found = (struct known_mapping){mapping.range, mapping.offset,
		                               module_of(mapping.path)};
	return known_mappings[known_count++ % LENGTH(known_mappings)] = found;
}

static _Atomic uint32_t *block_bucket(const struct shared_block *block)
{
	return &code->buckets[(hash(block->module) + block->offset / 8) % BLOCK_BUCKETS];
}

/* Returns 0 if it is new. */
static uint32_t find_block(const struct shared_block *wanted)
{
	uint32_t i = *block_bucket(wanted);

	for (; i; i = code->blocks[i].next) {
		const struct shared_block *block = &code->blocks[i];

		if (block->offset == wanted->offset && block->mix.key == wanted->mix.key &&
		    block->module == wanted->module && block->is_looping == wanted->is_looping)
			break;
	}
	return i;
}

/* Two processes may add the same block at once, which does no harm. */
static uint32_t add_block(const struct shared_block *block)
{
	const uint32_t number = ++code->block_count;
	_Atomic uint32_t *bucket = block_bucket(block);

	if (number >= MOST_BLOCKS)
		fail("the command runs too much code for an exact profile");
	code->blocks[number] = *block;
	while (!atomic_compare_exchange_weak(bucket, &code->blocks[number].next, number))
		;
	return number;
}

uint32_t paths_add_block(const struct scan *scan, const struct step *first, const struct step *last,
                         union mix mix, bool is_looping)
{
	const uint64_t address = scan->start + first->offset;
	const struct known_mapping mapping = mapping_at(address);
	struct shared_block block = {.offset = address - mapping.range.start + mapping.offset,
	                             .mix = mix,
	                             .module = mapping.module,
	                             .is_looping = is_looping};
	const uint32_t known = find_block(&block);

	if (known)
		return known;
	block.first_instruction = atomic_fetch_add(&code->instruction_count, mix.instructions);
	if (block.first_instruction + mix.instructions > MOST_BLOCK_INSTRUCTIONS)
		fail("the command runs too much code for an exact profile");
	for (const struct step *step = first; step <= last; step++) {
		union mix one = {0};

		add_to_mix(&one, &step->instruction);
		one.instructions = step->instruction.length;
		code->instructions[block.first_instruction + (step - first)] = one;
	}
	return add_block(&block);
}

static uint64_t key_of(uint32_t path)
{
	return (uint64_t)path << 32 | (hash(path) & CELL_MASK);
}

static uint32_t path_of(const struct path_frame *frame)
{
	return (uint32_t)(frame->key >> 32);
}

static void note_merge(enum path_merge merge)
{
	if (!(code->merges >> merge & 1))
		code->merges |= 1U << merge;
}

static uint32_t cell_of(struct thread *thread, uint32_t path, uint32_t block)
{
	struct slot_paths *paths = &thread->paths;
	uint32_t *bucket = &paths->buckets[(hash(path) + block) % CELL_BUCKETS];

	for (uint32_t i = *bucket; i; i = paths->cells[i].next)
		if (paths->cells[i].block == block && paths->cells[i].path == path)
			return i;

	const uint32_t added = MAX(paths->cell_count, FIRST_CELL);

	if (added >= CELLS_WITH_CALLERS && path != TRUNCATED_CELL)
		return cell_of(thread, TRUNCATED_CELL, block);
	if (added == MOST_CELLS)
		fail("the command runs too much code for an exact profile");
	paths->cells[added] = (struct path_cell){.path = path,
	                                         .block = block,
	                                         .next = *bucket,
	                                         .depth = (uint16_t)(paths->cells[path].depth + 1)};
	atomic_store_explicit(&paths->cell_count, added + 1, memory_order_release);
	return *bucket = added;
}

/*
 * A recursive call goes back to the path of its earlier self, if that has all the same calls on it.
 * So the paths stay few, and each function's count with its callees stays exact.
 */
static uint32_t find_callee(struct thread *thread, uint32_t cell)
{
	struct path_cell *cells = thread->paths.cells, *call = &cells[cell];
	bool has_new_calls = false;
	uint32_t earlier = call->path;

	for (; earlier >= FIRST_CELL && cells[earlier].block != call->block;
	     earlier = cells[earlier].path)
		has_new_calls |= cells[earlier].is_new_call;
	call->is_new_call = earlier < FIRST_CELL;
	if (!call->is_new_call && !has_new_calls) {
		note_merge(MERGED_RECURSION);
		return earlier;
	}
	if (call->path == TRUNCATED_CELL ||
	    (call->depth < DEEPEST_PATH && thread->paths.cell_count < CELLS_WITH_WHOLE_PATHS))
		return cell;
	note_merge(MERGED_TOO_MANY);
	return cell_of(thread, TRUNCATED_CELL, call->block);
}

static uint64_t callee_key(struct thread *thread, uint32_t cell)
{
	if (!thread->paths.cells[cell].callee)
		thread->paths.cells[cell].callee = find_callee(thread, cell);
	return key_of(thread->paths.cells[cell].callee);
}

static void forget_callers(struct thread *thread, enum path_merge merge)
{
	note_merge(merge);
	thread->top_frame = thread->frames;
	thread->frames->key = key_of(TRUNCATED_CELL);
}

/* Cells are mostly needed in the order in which they were made, and that saves cache misses. */
static uint32_t next_cell(struct thread *thread, uint32_t path, uint32_t block)
{
	enum { CELLS_AHEAD = 8 };
	const struct path_cell *cells = thread->paths.cells;

	for (uint32_t i = thread->last_cell; i < thread->last_cell + CELLS_AHEAD && i < MOST_CELLS;
	     i++)
		if (cells[i].block == block && cells[i].path == path)
			return thread->last_cell = i;
	return thread->last_cell = cell_of(thread, path, block);
}

void paths_prepare(struct thread *thread, uint32_t block)
{
	if (thread->top_frame >= thread->last_frame)
		forget_callers(thread, MERGED_TOO_MANY);

	const uint64_t key = thread->top_frame->key + (uint64_t)block * CELL_SPACING;
	const uint32_t cell = next_cell(thread, path_of(thread->top_frame), block);
	struct cached_cell *cached = &thread->paths.cache[(key & CELL_MASK) / CELL_SPACING];
	const union mix mix = code->blocks[block].mix;

	thread->paths.cells[cached->cell].count += cached->count;
	cached->count = 0;
	cached->cell = cell;
	cached->key = key;
	/* A call is a block of its own, and the only branch that stores. */
	if (mix.instructions == 1 && mix.ending == ENDS_UNCONDITIONALLY && mix.stores)
		cached->callee_key = callee_key(thread, cell);
}

void paths_unwind(struct thread *thread, bool is_return)
{
	const uint64_t stack = thread->registers[RSP];
	const struct path_frame *top = thread->top_frame;

	while (thread->top_frame->stack <= stack)
		thread->top_frame--;
	if (is_return &&
	    (thread->top_frame == top || stack - thread->top_frame[1].stack > MOST_POPPED_BYTES))
		forget_callers(thread, MERGED_STACK_SWITCH);
}

/*
 * The alternate stack may lie above the other, and a return there would then pop all frames. So one
 * frame that no return pops is pushed for as long as the thread is there.
 */
void paths_follow_altstack(struct thread *thread)
{
	if (thread->altstack_frame && thread->altstack_frame <= thread->top_frame)
		thread->top_frame = thread->altstack_frame - 1;
	thread->altstack_frame = NULL;
	if (thread->is_on_altstack && thread->top_frame < thread->last_frame) {
		thread->altstack_frame = ++thread->top_frame;
		*thread->altstack_frame =
			(struct path_frame){UINT64_MAX, thread->altstack_frame[-1].key};
	}
}

void paths_adjust(struct thread *thread, uint32_t block, const union mix *part, int times)
{
	if (part) {
		struct shared_block start = code->blocks[block];

		start.mix = *part;
		block = find_block(&start) ?: add_block(&start);
	}
	thread->paths.cells[cell_of(thread, path_of(thread->top_frame), block)].count +=
		(uint64_t)times;
}

static void make_frames(struct thread *thread)
{
	if (thread->frames)
		return;
	thread->frames = reserve_memory(MOST_FRAMES * sizeof *thread->frames);
	thread->last_frame = thread->frames + MOST_FRAMES - 1;
}

/* The child's slot has other cells, so each frame holds its call's block until paths_begin(). */
void paths_inherit(struct thread *child, const struct thread *parent)
{
	const size_t depth = (size_t)(parent->top_frame - parent->frames);

	make_frames(child);
	for (size_t i = 1; i <= depth; i++)
		child->frames[i] =
			(struct path_frame){parent->frames[i].stack,
		                            parent->paths.cells[path_of(&parent->frames[i])].block};
	child->top_frame = child->frames + depth;
}

void paths_begin(struct thread *thread)
{
	if (!code)
		code = map_shared(thread->process, NULL, sizeof *code, SHARED_CODE);
	make_frames(thread);
	thread->top_frame = thread->top_frame ?: thread->frames;
	thread->altstack_frame = NULL;
	*thread->frames = (struct path_frame){UINT64_MAX, key_of(ROOT_CELL)};
	for (struct path_frame *frame = thread->frames + 1; frame <= thread->top_frame; frame++)
		frame->key = frame->key ? callee_key(thread, cell_of(thread, path_of(frame - 1),
		                                                     (uint32_t)frame->key))
		                        : frame[-1].key;
}
