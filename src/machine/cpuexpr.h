/* LIKWID's CPU expressions: 0,2,4-6  S0:0-2  S0:0@S1:0  E:N:4:1:2  S:scatter */
#pragma once

#include "machine/machine.h"

/* `usable` is machine_allowed() to pin and machine_online() to watch; other CPUs are errors. */
int cpuexpr_resolve(struct machine *machine, const char *text, const struct cpulist *usable,
                    struct cpulist *cpus);
