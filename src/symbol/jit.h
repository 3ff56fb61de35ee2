/*
 * Names and unwinds the code that one process generates, from the perf map or the jitdump file of
 * its compiler. An address may hold different code at different times, so each sampled address is
 * turned into an offset that stands for one piece of code for good.
 */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "symbol/code_tables.h"
#include "symbol/dwarf/dwarf.h"

struct jit;

/* Call it while the process runs. Files older than `not_before` are another process's. */
struct jit *jit_open(pid_t process, time_t not_before);
/* Whether an executable mapping of this path only announces a jitdump file. */
bool is_jitdump_path(const char *path);
void jit_add_dump(struct jit *jit, const char *path);

struct jit_site {
	uint64_t offset;
	const struct frame_rules *rules; /* valid until the next call */
	struct elf_range expressions;
};

/* `time_ns` is the sample's, by CLOCK_MONOTONIC. */
struct jit_site jit_locate(struct jit *jit, uint64_t address, uint64_t time_ns);
/* Reads what the process wrote last, and closes its files. Call it when it or the run ends. */
void jit_finish(struct jit *jit);
/*
 * After jit_finish(), gives an offset's function and line. The name is ready to show, and is NULL
 * if there is none. The strings last until jit_close().
 */
struct source_frame jit_describe(const struct jit *jit, uint64_t offset);
void jit_close(struct jit *jit);

/* The flags that make a runtime name its code, given the file name of a module, or NULL. */
const char *jit_flags_for(const char *module_name);
