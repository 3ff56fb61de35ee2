/* The tables behind unwinding and generated code, each without the file around it. */
#include <stdio.h>
#include <unistd.h>

#include "symbol/jit.h"
#include "symbol/unwind/eh_frame.h"
#include "symbol/unwind/gopclntab.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void unwind(const struct frame_rules *rules, struct elf_range bytes)
{
	static const uint64_t registers[COLUMN_COUNT];
	struct frame frame = frame_of_sample(registers, bytes.bytes, bytes.size);

	for (int i = 0; i < 3 && frame_unwind(&frame, rules, bytes) == STEP_TO_CALLER; i++)
		continue;
}

/* The bytes serve as a perf map, and then as a jitdump file. */
static void read_as_generated_code(const uint8_t *bytes, size_t size)
{
	char path[40];

	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());

	FILE *file = fopen(path, "w");

	if (!file)
		return;
	fwrite(bytes, 1, size, file);
	fclose(file);
	for (int is_dump = 0; is_dump <= 1; is_dump++) {
		struct jit *jit = jit_open(getpid(), 0);

		if (is_dump)
			jit_add_dump(jit, path);

		const struct jit_site site = jit_locate(jit, 1, UINT64_MAX);

		unwind(site.rules, site.expressions);
		jit_finish(jit);
		jit_describe(jit, site.offset);
		jit_close(jit);
	}
	unlink(path);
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
	read_as_generated_code(bytes, size);
	return 0;
}
