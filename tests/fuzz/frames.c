/* The tables behind unwinding and generated code, each without the file around it. */
#include "symbol/module.h"
#include "symbol/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void unwind(const struct frame_rules *rules, struct elf_range bytes)
{
	static const uint64_t registers[COLUMN_COUNT];
	struct frame frame = frame_of_sample(registers, bytes.bytes, bytes.size);

	for (int i = 0; i < 3 && frame_unwind(&frame, rules, bytes) == STEP_TO_CALLER; i++)
		continue;
}

static void read_as_perf_map(const uint8_t *bytes, size_t size)
{
	struct function_pool pool = {0};
	struct perf_map map = {.pool = &pool};
	FILE *file = fmemopen((void *)bytes, size, "r");

	perf_map_function(&map, 1);
	perf_map_function(&map, 0x10);
	perf_map_read(&map, file);
	if (file)
		fclose(file);
	arena_free(&pool.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct elf_range range = {bytes, size, 0};
	const struct fde fde = {
		.cie = {.code_alignment = 1, .data_alignment = 8, .return_column = RETURN_COLUMN},
		.instructions = cursor_at(range, 0)};
	const struct gopclntab table = {.bytes = range, .function_count = 2, .instruction_size = 1};
	struct frame_rules rules;
	struct go_function function;

	if (rules_of_fde(&fde, 8, &rules))
		unwind(&rules, range);
	if (gopclntab_find(&table, 8, &function))
		unwind(&function.rules, range);
	read_as_perf_map(bytes, size);
	return 0;
}
