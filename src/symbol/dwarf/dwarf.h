/*
 * Finds the source file, the line and the inlined calls at an address, from DWARF 2 to 5. Only the
 * compilation units that are asked about are read. Nothing here fails: missing or damaged debug
 * information only costs its lines.
 */
#pragma once

#include <sys/types.h>

#include "symbol/elf.h"

/* A longer chain of inlined calls loses its middle. */
enum { MAX_SOURCE_FRAMES = 64 };

/* The strings last until dwarf_close(). */
struct source_frame {
	const char *symbol; /* of an inlined function, for plain_name(); NULL in the last frame */
	const char *file;   /* its path when it was compiled, or NULL */
	uint32_t line;      /* 0 if it is not known */
	bool is_library;    /* the file belongs to the system, a toolchain or a package manager */
};

struct dwarf;

/*
 * Reads `elf`, which must outlast the result, or else its separate debug file. `path` is the file's
 * as `process` sees it. Returns NULL if there is no debug information.
 */
struct dwarf *dwarf_open(const struct elf *elf, pid_t process, const char *path);
/*
 * Fills in the frames at a linked address, innermost first, and returns how many there are, or 0.
 * The last is the real function. Each frame but the first has the line of its call to the one
 * before it. For a return address, pass the byte before it. Accepts NULL.
 */
size_t dwarf_frames(struct dwarf *dwarf, uint64_t address,
                    struct source_frame frames[MAX_SOURCE_FRAMES]);
/* Accepts NULL. */
void dwarf_close(struct dwarf *dwarf);
