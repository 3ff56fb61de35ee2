/*
 * This folder describes the machine: the running one, or a copy of /sys and /proc under --sysroot.
 * Everything is read on first use. machine.c identifies the processor and its online CPUs,
 * topology.c groups the CPUs into domains, and parts.c lists core types, caches and memory nodes.
 * cpulist.c handles lists of CPUs, and cpuexpr.c the expressions of -C and -c.
 */
#pragma once

#include <stdint.h>

#include "machine/cpulist.h"

#define CPU_FOLDER "/sys/devices/system/cpu"

#define MIDR_IMPLEMENTER(midr) ((midr) >> 24)
#define MIDR_PART(midr) ((midr) >> 4 & 0xfff)

struct cpu_identity {
	const char *name;   /* for display; never NULL */
	double mhz;         /* nominal; 0 if unknown */
	const char *vendor; /* x86: "GenuineIntel"; else "" */
	unsigned family, model, stepping;
	uint32_t midr; /* Arm; else 0 */
};

/* Set the first three fields, and zero the rest. */
struct machine {
	struct arena *arena;
	const char *root;    /* LIVE_ROOT or a folder */
	bool described_only; /* no event will be opened, so all online CPUs count as allowed */

	/* What has been read so far. */
	struct cpu_identity identity;
	struct cpulist online, allowed;
	uint32_t *midrs; /* by CPU id, from /proc/cpuinfo */
	size_t midr_count;
	struct division *divisions; /* one for each level */
	bool topology_is_guessed;   /* if so, report GUESSED_TOPOLOGY */
	struct core_types *core_types;
};

/* Identifies the first CPU. Every run calls this, so it makes few system calls. */
const struct cpu_identity *machine_identity(struct machine *machine);
/* One CPU's MIDR, since Arm machines mix core types; 0 if unknown. */
uint32_t machine_midr(struct machine *machine, int cpu);
/* "Arm Neoverse-N1", or the bare numbers of a core that is not known. */
const char *midr_name(struct arena *arena, uint32_t midr);
/* Whether some core has more than one CPU online. */
bool machine_has_smt(const struct machine *machine);
/* Both lists are ascending and never empty. */
const struct cpulist *machine_online(struct machine *machine);
const struct cpulist *machine_allowed(struct machine *machine);

/* Reads a sysfs list of CPUs, ascending. It is empty if the file is missing or malformed. */
struct cpulist machine_read_cpus(struct machine *machine, const char *path);
/* The same for CPUs that a folder gives as a list, or on some machines only as a mask. */
struct cpulist machine_read_sharers(struct machine *machine, const char *folder, const char *list,
                                    const char *mask);
/* Lists, ascending, the N of each entry in a folder that is named prefixN, such as cpu12. */
struct cpulist machine_numbered(struct machine *machine, const char *folder, const char *prefix);
