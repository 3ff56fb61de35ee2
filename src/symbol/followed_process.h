/* What processes.c, which follows the mappings, shares with addresses.c, which looks into them. */
#pragma once

#include "base/names.h"
#include "symbol/jit.h"
#include "symbol/kallsyms.h"
#include "symbol/module.h"

struct followed_process {
	pid_t id;
	pid_t live_thread; /* through which /proc shows its files */
	size_t thread_count;
	time_t not_before; /* it started after this time */
	struct module_map modules;
	struct jit *jit;                 /* NULL until it is needed */
	struct number_map jit_functions; /* by offset */
};

struct processes {
	struct function_pool pool;
	struct number_map by_id;
	struct names files;
	struct module **modules;
	size_t module_count;
	struct jit **jits;
	size_t jit_count;
	uint64_t time_ns; /* of the sample that is being unwound; 0 stands for now */
	struct kallsyms own_kallsyms;
	struct kernel_functions kernel;
	const struct function *unknown;
};

struct followed_process *find_process(const struct processes *processes, pid_t id);
/* Opens it if this is its first use. */
struct jit *jit_of(struct processes *processes, struct followed_process *process);
