/* Decodes a stub to find the slot that it jumps through. Linkers differ in everything else. */
#include "symbol/plt.h"

#include <elf.h>

#include "base/macros.h"
#include "symbol/cursor.h"

static bool skip_bytes(struct cursor *code, uint64_t bytes, size_t size)
{
	struct cursor ahead = *code;

	return cursor_unsigned(&ahead, size) == bytes && cursor_skip(code, size);
}

/* "jmp *slot(%rip)", perhaps after endbr64 and a bnd prefix. Stubs take 8 or 16 bytes. */
static uint64_t x86_slot(struct elf_range plt, uint64_t offset, uint64_t *start)
{
	for (uint64_t size = 8; size <= 16; size *= 2) {
		struct cursor code = cursor_at(plt, *start = offset & ~(size - 1));

		skip_bytes(&code, 0xfa1e0ff3, 4);
		skip_bytes(&code, 0xf2, 1);
		if (skip_bytes(&code, 0x25ff, 2)) {
			const uint64_t distance = cursor_signed(&code, 4);

			return plt.address + code.at + distance;
		}
	}
	return 0;
}

/* "adrp x16, page; ldr x17, [x16, offset]", perhaps after "bti c". Stubs take up to 24 bytes. */
static uint64_t arm64_slot(struct elf_range plt, uint64_t offset, uint64_t *start)
{
	for (uint64_t back = 0; back < 24; back += 4) {
		struct cursor code = cursor_at(plt, (offset & ~3ULL) - back);

		skip_bytes(&code, 0xd503245f, 4);
		*start = code.at;

		const uint64_t adrp = cursor_unsigned(&code, 4), ldr = cursor_unsigned(&code, 4);
		const uint64_t pages = sign_extend((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3), 21);

		if ((adrp & 0x9f00001f) == 0x90000010 && (ldr & 0xffc003ff) == 0xf9400211)
			return ((plt.address + *start) & ~0xfffULL) + (pages << 12) +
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

		const uint64_t slot = (elf->machine == EM_AARCH64 ? arm64_slot : x86_slot)(
			plt, address - plt.address, &entry->start);

		entry->start += plt.address;
		return slot && elf_got_target(elf, slot, &entry->target);
	}
	return false;
}
