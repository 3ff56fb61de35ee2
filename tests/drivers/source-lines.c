/*
 * usage: source-lines FILE <ADDRESSES
 * Prints one line for each address, with its frames from the innermost out, separated by tabs.
 * A frame is the symbol of an inlined function, its file and line, and "library" or "own".
 */
#include <inttypes.h>
#include <stdio.h>

#include "symbol/dwarf/dwarf.h"
#include "symbol/mapped_file.h"
#include "symbol/unwind/frame.h"

int main(int argc, char **argv)
{
	struct mapped_file file = mapped_file_open(argc == 2 ? argv[1] : "");
	struct source_frame frames[MAX_SOURCE_FRAMES];
	struct elf elf;

	if (elf_parse(file.bytes, file.size, NATIVE_MACHINE, &elf) < 0)
		return 2;

	struct dwarf *dwarf = dwarf_open(&elf, 0, argv[1]);

	for (uint64_t address; scanf("%" SCNx64, &address) == 1; putchar('\n')) {
		const size_t count = dwarf_frames(dwarf, address, frames);

		printf("0x%" PRIx64, address);
		for (size_t i = 0; i < count; i++)
			printf("\t%s\t%s:%u\t%s", frames[i].symbol ?: "", frames[i].file ?: "??",
			       frames[i].line, frames[i].is_library ? "library" : "own");
	}
	dwarf_close(dwarf);
	mapped_file_close(&file);
	return 0;
}
