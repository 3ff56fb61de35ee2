/* Finds the frame description entry (FDE) that covers an address, in .eh_frame or .debug_frame. */
#pragma once

#include "base/arena.h"
#include "symbol/cursor.h"

struct eh_frame {
	struct elf_range entries;
	/* Sorted pairs of 32-bit offsets from table.address: to a function, and to its FDE. */
	struct elf_range table;
	bool is_debug_frame;
};

/* What an FDE shares with others, from its common information entry (CIE). */
struct cie {
	uint64_t code_alignment, data_alignment, return_column;
	uint8_t pointer_encoding;
	bool has_augmentation_data;
	bool is_signal_frame;
	struct cursor instructions;
};

struct fde {
	struct cie cie;
	uint64_t start, size;
	struct cursor instructions;
};

/* Uses the table in .eh_frame_hdr. It builds one for a file with none, such as a static program. */
struct eh_frame eh_frame_open(struct arena *arena, const struct elf *elf);
struct eh_frame debug_frame_open(struct arena *arena, struct elf_range entries);
bool eh_frame_find(const struct eh_frame *eh_frame, uint64_t address, struct fde *fde);
/* Reads the FDE that follows the first CIE. */
bool eh_frame_first(struct elf_range entries, struct fde *fde);
/* Reads an address in one of the DW_EH_PE_ encodings. */
uint64_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding);
