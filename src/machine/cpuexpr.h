/* LIKWID's CPU expressions: 0,2,4-6  S0:0-2  S0:0@S1:0  E:N:4:1:2  S:scatter */
#pragma once

#include "machine/machine.h"

/*
 * `usable` is machine_allowed() to pin and machine_online() to watch. Any other CPU id is an error,
 * and domains hold only usable CPUs. The result is never empty, and may name a CPU twice.
 */
int cpuexpr_resolve(struct machine *machine, const char *text, const struct cpulist *usable,
                    struct cpulist *cpus);
