#include "translate/runtime/loader.h"

#include <sys/mman.h>

#include "translate/runtime/code_writes.h"
#include "translate/runtime/mappings.h"
#include "translate/runtime/support.h"

static uint64_t checked(long address)
{
	if (is_error(address))
		fail("the translator cannot load the program: it is damaged, or too large");
	return (uint64_t)address;
}

/* Returns the bias. */
static uint64_t reserve_addresses(const struct elf_headers *headers)
{
	const long flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
	uint64_t alignment = PAGE_BYTES;

	if (headers->file.e_type == ET_EXEC)
		return 0;
	for (size_t i = 0; i < headers->file.e_phnum; i++)
		if (headers->segments[i].p_type == PT_LOAD)
			alignment = MAX(alignment, headers->segments[i].p_align);

	const uint64_t size = headers->end - headers->start + alignment - PAGE_BYTES;
	const uint64_t start = checked(map_low(size, PROT_NONE, flags, -1, 0));

	/* Nothing else runs yet, so the addresses stay free, and the gaps are left unmapped. */
	SYSTEM_CALL(munmap, start, size);
	return ((start + alignment - 1) & -alignment) - headers->start;
}

static void load_segment(int fd, const Elf64_Phdr *segment, uint64_t bias)
{
	const uint64_t address = bias + segment->p_vaddr, start = page_start(address);
	const uint64_t file_end = address + segment->p_filesz;
	const uint64_t zeros = segment->p_filesz ? page_end(file_end) : start;
	const uint64_t end = page_end(address + segment->p_memsz);
	const long protection = (segment->p_flags ? PROT_READ : 0) |
	                        (segment->p_flags & PF_W ? PROT_WRITE : 0) |
	                        (segment->p_flags & PF_X ? PROT_EXEC : 0);

	if (segment->p_filesz)
		checked(SYSTEM_CALL(mmap, start, zeros - start, protection, MAP_PRIVATE | MAP_FIXED,
		                    fd, page_start(segment->p_offset)));
	if (segment->p_filesz && segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
		memset((void *)file_end, 0, zeros - file_end);
	if (end > zeros)
		checked(SYSTEM_CALL(mmap, zeros, end - zeros, protection,
		                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	mappings_protect(start, end, protection);
}

void load_image(int fd, struct image *image)
{
	const struct elf_headers *headers = &image->headers;

	if (!read_elf_headers(fd, &image->headers))
		checked(-ENOEXEC);
	image->bias = reserve_addresses(headers);
	for (size_t i = 0; i < headers->file.e_phnum; i++) {
		const Elf64_Phdr *segment = &headers->segments[i];
		const uint64_t headers_offset = headers->file.e_phoff - segment->p_offset;

		if (segment->p_type == PT_GNU_STACK)
			image->has_executable_stack = segment->p_flags & PF_X;
		if (segment->p_type != PT_LOAD)
			continue;
		load_segment(fd, segment, image->bias);
		if (headers_offset < segment->p_filesz)
			image->program_headers = image->bias + segment->p_vaddr + headers_offset;
	}
	follow_file_mapping(fd, PROT_EXEC, false);
	SYSTEM_CALL(close, fd);
}

void add_vdso(uint64_t start)
{
	const Elf64_Ehdr *file = (const Elf64_Ehdr *)start;
	const Elf64_Phdr *segments = (const Elf64_Phdr *)(start + file->e_phoff);

	for (size_t i = 0; i < file->e_phnum; i++)
		if (segments[i].p_type == PT_LOAD)
			mappings_protect(start, page_end(start + segments[i].p_memsz), PROT_EXEC);
}
