/*
 * Names a process's generated code from the /tmp/perf-PID.map that its JIT compiler writes. Some
 * write it only as they exit, so each address gets a record at once, and its name later.
 */
#pragma once

#include <stdio.h>
#include <time.h>

#include "base/number_map.h"
#include "symbol/function.h"

struct perf_map {
	struct function_pool *pool;
	int folder;        /* the process's own /tmp, which may outlast it only through this */
	long process;      /* its ID in its own PID namespace */
	uid_t owner;       /* of the process */
	time_t not_before; /* an older file was left by another process with the same ID */
	struct number_map unnamed; /* by address */
};

struct perf_map *perf_map_open(struct function_pool *pool, pid_t process, time_t not_before);
const struct function *perf_map_function(struct perf_map *map, uint64_t address);
/* Both name all the addresses seen so far. The second is for a file that is already open. */
void perf_map_resolve(struct perf_map *map);
void perf_map_read(struct perf_map *map, FILE *file);
/* Resolves first. Accepts NULL. */
void perf_map_close(struct perf_map *map);
