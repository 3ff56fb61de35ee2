/* Parses an ELF file's headers and symbol table. */
#include "symbol/elf.h"

#include <elf.h>
#include <string.h>

#include "base/error.h"

/* Tables need not be aligned, so their entries are copied out. */
#define ENTRY(type, table, index) \
	(*(type *)memcpy(&(type){0}, (table) + (index) * sizeof(type), sizeof(type)))

static bool fits(size_t size, uint64_t offset, uint64_t length)
{
	return offset <= size && length <= size - offset;
}

static bool find_section(const struct elf *elf, uint32_t type, Elf64_Shdr *section)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		*section = ENTRY(Elf64_Shdr, elf->sections, i);
		if (section->sh_type == type)
			return true;
	}
	return false;
}

static int use_table(const uint8_t *bytes, size_t size, const Elf64_Shdr *table, struct elf *elf)
{
	if (!fits(size, table->sh_offset, table->sh_size) || table->sh_link >= elf->section_count)
		return FAIL(ENOEXEC, "its symbol table is damaged");

	const Elf64_Shdr names = ENTRY(Elf64_Shdr, elf->sections, table->sh_link);

	if (!names.sh_size || !fits(size, names.sh_offset, names.sh_size) ||
	    bytes[names.sh_offset + names.sh_size - 1])
		return FAIL(ENOEXEC, "the names of its symbols are damaged");
	elf->symbols =
		(struct symbol_table){bytes + table->sh_offset, table->sh_size / sizeof(Elf64_Sym),
	                              (const char *)bytes + names.sh_offset, names.sh_size};
	return 0;
}

int elf_parse(const uint8_t *bytes, size_t size, uint16_t machine, struct elf *elf)
{
	*elf = (struct elf){0};
	if (size < sizeof(Elf64_Ehdr) || memcmp(bytes, ELFMAG, SELFMAG))
		return FAIL(ENOEXEC, "it is not an ELF file");

	const Elf64_Ehdr header = ENTRY(Elf64_Ehdr, bytes, 0);
	Elf64_Shdr table;

	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != machine)
		return FAIL(ENOEXEC, "it is for another kind of processor");
	if (!fits(size, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)) ||
	    !fits(size, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)))
		return FAIL(ENOEXEC, "it is truncated");
	elf->segments = bytes + header.e_phoff;
	elf->segment_count = header.e_phnum;
	elf->sections = bytes + header.e_shoff;
	elf->section_count = header.e_shnum;
	elf->is_stripped = !find_section(elf, SHT_SYMTAB, &table);
	if (elf->is_stripped && !find_section(elf, SHT_DYNSYM, &table))
		return 0;
	return use_table(bytes, size, &table, elf);
}

bool elf_symbol(const struct elf *elf, size_t index, struct symbol *symbol)
{
	const Elf64_Sym entry = ENTRY(Elf64_Sym, elf->symbols.entries, index);
	const unsigned type = ELF64_ST_TYPE(entry.st_info);

	if (entry.st_shndx == SHN_UNDEF || entry.st_shndx >= elf->section_count ||
	    entry.st_name >= elf->symbols.names_size)
		return false;
	*symbol = (struct symbol){elf->symbols.names + entry.st_name, entry.st_value,
	                          type == STT_GNU_IFUNC ? SYMBOL_INDIRECT : SYMBOL_FUNCTION,
	                          entry.st_size};
	if (type == STT_OBJECT) {
		symbol->kind = SYMBOL_VARIABLE;
		return true;
	}
	if (!(ENTRY(Elf64_Shdr, elf->sections, entry.st_shndx).sh_flags & SHF_EXECINSTR))
		return false;
	/* Assembly code often gives its functions no type. */
	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && ELF64_ST_BIND(entry.st_info) == STB_GLOBAL);
}

int elf_load_bias(const struct elf *elf, uint64_t start, uint64_t offset, uint64_t size,
                  uint64_t *bias)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const Elf64_Phdr segment = ENTRY(Elf64_Phdr, elf->segments, i);

		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    segment.p_offset < offset + size &&
		    offset < segment.p_offset + segment.p_filesz) {
			*bias = start - offset + segment.p_offset - segment.p_vaddr;
			return 0;
		}
	}
	return FAIL(ENOEXEC, "its executable mapping matches no executable segment");
}
