/* Finds the separate file that holds the symbols of a stripped one, where gdb would look. */
#pragma once

#include <sys/types.h>

#include "symbol/elf.h"
#include "symbol/mapped_file.h"

struct debug_file {
	struct mapped_file file;
	struct elf elf;
};

/*
 * `path` is the stripped file's, as `process` sees it. Returns false, with `debug` zeroed, if there
 * is no debug file from the same build. Otherwise the caller closes debug->file.
 */
bool debug_file_open(const struct elf *stripped, pid_t process, const char *path,
                     struct debug_file *debug);
