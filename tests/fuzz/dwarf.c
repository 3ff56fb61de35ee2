/* A file with debug information. The seeds are small, and have their code at 0x1000. */
#include "symbol/dwarf/dwarf.h"

#include <elf.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	struct elf elf;

	elf_parse(bytes, size, EM_X86_64, &elf);

	struct dwarf *dwarf = dwarf_open(&elf, 0, "/nonexistent/module");

	for (uint64_t address = 0x1000; address < 0x1100; address += 3)
		dwarf_frames(dwarf, address, frames);
	dwarf_close(dwarf);
	return 0;
}
