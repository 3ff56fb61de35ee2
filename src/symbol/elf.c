/* Parses an ELF file's headers, symbol tables, notes and relocations. */
#include "symbol/elf.h"

#include <elf.h>
#include <string.h>

#include "base/error.h"

/* Copies an entry out of a table, which need not be aligned. */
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

static struct elf_range range_of(const struct elf *elf, uint64_t offset, uint64_t size,
                                 uint64_t address)
{
	if (!fits(elf->size, offset, size))
		return (struct elf_range){0};
	return (struct elf_range){elf->bytes + offset, size, address};
}

static struct elf_range section_at(const struct elf *elf, size_t index)
{
	if (index >= elf->section_count)
		return (struct elf_range){0};

	const Elf64_Shdr section = ENTRY(Elf64_Shdr, elf->sections, index);

	if (section.sh_type == SHT_NOBITS)
		return (struct elf_range){0};
	return range_of(elf, section.sh_offset, section.sh_size, section.sh_addr);
}

static bool is_string_table(struct elf_range range)
{
	return range.size && !range.bytes[range.size - 1];
}

static int read_table(const struct elf *elf, const Elf64_Shdr *section, struct symbol_table *table)
{
	const struct elf_range names = section_at(elf, section->sh_link);

	if (!fits(elf->size, section->sh_offset, section->sh_size))
		return FAIL(ENOEXEC, "its symbol table is damaged");
	if (!is_string_table(names))
		return FAIL(ENOEXEC, "the names of its symbols are damaged");
	*table = (struct symbol_table){elf->bytes + section->sh_offset,
	                               section->sh_size / sizeof(Elf64_Sym),
	                               (const char *)names.bytes, names.size};
	return 0;
}

int elf_parse(const uint8_t *bytes, size_t size, uint16_t machine, struct elf *elf)
{
	*elf = (struct elf){.bytes = bytes, .size = size, .machine = machine};
	if (size < sizeof(Elf64_Ehdr) || memcmp(bytes, ELFMAG, SELFMAG))
		return FAIL(ENOEXEC, "it is not an ELF file");

	const Elf64_Ehdr header = ENTRY(Elf64_Ehdr, bytes, 0);
	Elf64_Shdr table;

	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != machine)
		return FAIL(ENOEXEC, "it is for another kind of processor");
	if (!fits(size, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)))
		return FAIL(ENOEXEC, "it is truncated");
	elf->segments = bytes + header.e_phoff;
	elf->segment_count = header.e_phnum;
	elf->entry = header.e_entry;
	if (!fits(size, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)))
		return FAIL(ENOEXEC, "it is truncated");
	elf->section_names = header.e_shstrndx;
	elf->sections = bytes + header.e_shoff;
	elf->section_count = header.e_shnum;
	elf->is_stripped = !find_section(elf, SHT_SYMTAB, &table);
	if (elf->is_stripped && !find_section(elf, SHT_DYNSYM, &table))
		return 0;
	return read_table(elf, &table, &elf->symbols);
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
	/* Accept a global symbol with no type, as assembly code often gives its functions. */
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

bool elf_address_of(const struct elf *elf, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const Elf64_Phdr segment = ENTRY(Elf64_Phdr, elf->segments, i);

		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
			*address = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

static size_t section_index(const struct elf *elf, const char *name)
{
	const struct elf_range names = section_at(elf, elf->section_names);

	for (size_t i = 0; i < elf->section_count && is_string_table(names); i++) {
		const uint32_t offset = ENTRY(Elf64_Shdr, elf->sections, i).sh_name;

		if (offset < names.size && !strcmp((const char *)names.bytes + offset, name))
			return i;
	}
	return NO_INDEX;
}

struct elf_range elf_section(const struct elf *elf, const char *name)
{
	return section_at(elf, section_index(elf, name));
}

bool elf_section_is_compressed(const struct elf *elf, const char *name)
{
	const size_t index = section_index(elf, name);

	return index != NO_INDEX &&
	       ENTRY(Elf64_Shdr, elf->sections, index).sh_flags & SHF_COMPRESSED;
}

bool elf_has_dwarf(const struct elf *elf)
{
	return elf_section(elf, ".debug_info").size || elf_section(elf, ".zdebug_info").size;
}

struct elf_range elf_segment(const struct elf *elf, uint32_t type)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const Elf64_Phdr segment = ENTRY(Elf64_Phdr, elf->segments, i);

		if (segment.p_type == type)
			return range_of(elf, segment.p_offset, segment.p_filesz, segment.p_vaddr);
	}
	return (struct elf_range){0};
}

struct elf_range elf_bytes_at(const struct elf *elf, uint64_t address)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const Elf64_Phdr segment = ENTRY(Elf64_Phdr, elf->segments, i);
		const uint64_t skipped = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && skipped < segment.p_filesz)
			return range_of(elf, segment.p_offset + skipped, segment.p_filesz - skipped,
			                address);
	}
	return (struct elf_range){0};
}

bool elf_is_go(const struct elf *elf)
{
	return elf_section(elf, ".go.buildinfo").size || elf_section(elf, ".gopclntab").size;
}

struct elf_range elf_build_id(const struct elf *elf)
{
	const struct elf_range note = elf_section(elf, ".note.gnu.build-id");
	const size_t header_size = sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU;

	if (note.size < header_size)
		return (struct elf_range){0};

	const size_t size = ENTRY(Elf64_Nhdr, note.bytes, 0).n_descsz;

	if (!fits(note.size, header_size, size))
		return (struct elf_range){0};
	return (struct elf_range){note.bytes + header_size, size, note.address + header_size};
}

uint64_t elf_pointer_at(const struct elf *elf, uint64_t address)
{
	const struct elf_range bytes = elf_bytes_at(elf, address);
	const struct elf_range table = elf_section(elf, ".rela.dyn");
	uint64_t pointer = bytes.size < sizeof pointer ? 0 : ENTRY(uint64_t, bytes.bytes, 0);

	for (size_t i = 0; !pointer && i < table.size / sizeof(Elf64_Rela); i++)
		if (ENTRY(Elf64_Rela, table.bytes, i).r_offset == address)
			pointer = (uint64_t)ENTRY(Elf64_Rela, table.bytes, i).r_addend;
	return pointer;
}

/* Searches from the end, and stops at the relative relocations, which are most of a table. */
static bool find_relocation(struct elf_range table, uint64_t slot, Elf64_Rela *relocation)
{
	for (size_t i = table.size / sizeof *relocation; i--;) {
		*relocation = ENTRY(Elf64_Rela, table.bytes, i);
		if (!relocation->r_info || relocation->r_info == R_X86_64_RELATIVE ||
		    relocation->r_info == R_AARCH64_RELATIVE)
			break;
		if (relocation->r_offset == slot)
			return true;
	}
	return false;
}

bool elf_got_target(const struct elf *elf, uint64_t slot, struct got_target *target)
{
	struct symbol_table table;
	Elf64_Rela relocation;
	Elf64_Shdr section;

	if (!find_relocation(elf_section(elf, ".rela.plt"), slot, &relocation) &&
	    !find_relocation(elf_section(elf, ".rela.dyn"), slot, &relocation))
		return false;

	const size_t index = ELF64_R_SYM(relocation.r_info);

	*target = (struct got_target){.resolver = (uint64_t)relocation.r_addend};
	if (!index)
		return true;
	if (!find_section(elf, SHT_DYNSYM, &section) || read_table(elf, &section, &table) < 0 ||
	    index >= table.count)
		return false;

	const uint32_t name = ENTRY(Elf64_Sym, table.entries, index).st_name;

	target->name = name < table.names_size ? table.names + name : NULL;
	return target->name;
}
