/* Finds the separate files that hold symbols or DWARF, where gdb would look. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "symbol/elf.h"
#include "symbol/mapped_file.h"

struct debug_file {
	struct mapped_file file;
	struct elf elf;
	char path[PATH_MAX];
};

/* A supplement is the file to which dwz moved the DWARF that several files share. */
enum debug_content { WITH_SYMBOLS, WITH_DWARF, WITH_SUPPLEMENT };

/*
 * `path` is that of `elf`, as `process` sees it. Returns false, with `debug` zeroed, if there is no
 * such file from the same build. Otherwise the caller closes debug->file.
 */
bool debug_file_open(const struct elf *elf, pid_t process, const char *path,
                     enum debug_content content, struct debug_file *debug);
