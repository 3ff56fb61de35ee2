/* A program's file, as --function searches it. */
#include "symbol/elf.h"

#include <elf.h>

#include "symbol/demangle/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct symbol symbol;
	struct elf elf;

	if (elf_parse(bytes, size, EM_X86_64, &elf) < 0)
		return 0;
	elf_load_bias(&elf, 0x10000, 0, 0x1000, &(uint64_t){0});
	for (size_t i = 0; i < elf.symbols.count; i++)
		if (elf_symbol(&elf, i, &symbol))
			match_name("Grid::operator()", symbol.name);
	return 0;
}
