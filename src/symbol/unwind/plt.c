/* Decodes the stubs of GNU ld, gold, lld and mold, to find the slot that each jumps through. */
#include "symbol/unwind/plt.h"

#include <elf.h>

#include "base/macros.h"
#include "symbol/cursor.h"

enum { BND = 0xf2, JUMP = 0x25ff, PUSH_SLOT = 0x35ff };

static bool skip_bytes(struct cursor *code, uint64_t bytes, size_t size)
{
	struct cursor ahead = *code;

	return cursor_unsigned(&ahead, size) == bytes && cursor_skip(code, size);
}

/* A stub of 8 bytes is a jump and padding. All others take 16. */
static uint64_t x86_stub_size(struct elf_range plt)
{
	const uint64_t stub = number_at(plt, 0, 8), padding = stub >> 56;
	const uint16_t opcode = (uint16_t)((uint8_t)stub == BND ? stub >> 8 : stub);

	return opcode == JUMP && (padding == 0x90 || padding == 0xcc) ? 8 : 16;
}

/* Steps through the stub, to find its "jmp *slot(%rip)" and what it pushes before `offset`. */
static uint64_t x86_slot(struct elf_range plt, uint64_t offset, struct plt_entry *entry)
{
	static const struct {
		uint32_t opcode;
		uint8_t opcode_size, operand_size, pushed;
	} instructions[] = {{0xfa1e0ff3, 4, 0, 0},                    /* endbr64 */
	                    {BND, 1, 0, 0},        {0xbb41, 2, 4, 0}, /* mov $index, %r11d */
	                    {0x5341, 2, 0, 8},                        /* push %r11 */
	                    {PUSH_SLOT, 2, 4, 8},  {JUMP, 2, 4, 0},
	                    {0x68, 1, 4, 8}}; /* push $index */
	struct cursor code = cursor_at(plt, entry->start = offset & ~(x86_stub_size(plt) - 1));
	uint64_t slot = 0;

	/* Every linker uses these in the order of the table. */
	for (size_t i = 0; i < LENGTH(instructions); i++) {
		if (!skip_bytes(&code, instructions[i].opcode, instructions[i].opcode_size))
			continue;

		const uint64_t operand = instructions[i].operand_size ? cursor_signed(&code, 4) : 0;

		/* The table's header finds the index on the stack, unless it pushes that itself. */
		if (instructions[i].opcode == PUSH_SLOT && code.at - entry->start == 6)
			entry->pushed = 8;
		if (code.at <= offset)
			entry->pushed += instructions[i].pushed;
		if (instructions[i].opcode == JUMP)
			slot = plt.address + code.at + operand;
	}
	return slot;
}

/* "adrp x16, page; ldr x17, [x16, offset]", perhaps after "bti c". Stubs take up to 24 bytes. */
static uint64_t arm64_slot(struct elf_range plt, uint64_t offset, struct plt_entry *entry)
{
	for (uint64_t back = 0; back < 24; back += 4) {
		struct cursor code = cursor_at(plt, (offset & ~3ULL) - back);

		skip_bytes(&code, 0xd503245f, 4);
		entry->start = code.at;

		const uint64_t adrp = cursor_unsigned(&code, 4), ldr = cursor_unsigned(&code, 4);
		const uint64_t pages = sign_extend((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3), 21);

		if ((adrp & 0x9f00001f) == 0x90000010 && (ldr & 0xffc003ff) == 0xf9400211)
			return ((plt.address + entry->start) & ~0xfffULL) + (pages << 12) +
			       (ldr >> 10 & 0xfff) * 8;
	}
	return 0;
}

bool plt_find(const struct elf *elf, uint64_t address, struct plt_entry *entry)
{
	static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

	for (size_t i = 0; i < LENGTH(sections); i++) {
		const struct elf_range plt = elf_section(elf, sections[i]);

		if (address - plt.address >= plt.size)
			continue;
		*entry = (struct plt_entry){0};

		const uint64_t slot = (elf->machine == EM_AARCH64 ? arm64_slot : x86_slot)(
			plt, address - plt.address, entry);

		entry->start += plt.address;
		entry->has_target = slot && elf_got_target(elf, slot, &entry->target);
		return entry->has_target || elf->machine == EM_X86_64;
	}
	return false;
}
