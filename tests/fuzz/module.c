/* A file of code, as a profile reads it: names, and a step of unwinding at many addresses. */
#include "symbol/module.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct function_pool pool = {0};
	struct module *module = module_new(&pool, "/nonexistent/module");
	uint64_t registers[COLUMN_COUNT], stack[64];

	for (size_t i = 0; i < LENGTH(registers); i++)
		registers[i] = 0x1000;
	for (size_t i = 0; i < LENGTH(stack); i++)
		stack[i] = 0x1010 + 8 * i;
	elf_parse(bytes, size, NATIVE_MACHINE, &module->elf);
	for (uint64_t offset = 0; offset < MIN(size, 0x2000); offset += 13) {
		const struct code_site *site = module_site(module, offset);
		struct frame frame = frame_of_sample(registers, stack, sizeof stack);

		function_short_name(&pool, (struct function *)site->function);
		frame_unwind(&frame, &site->rules, site->expressions);
	}
	module_close(module);
	arena_free(&pool.arena);
	return 0;
}
