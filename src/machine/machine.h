/* The machine that pcount describes: the running one, or a --sysroot. Read on demand. */
#pragma once

#include <stdint.h>

#include "machine/cpulist.h"

#define CPU_FOLDER "/sys/devices/system/cpu"

#define MIDR_IMPLEMENTER(midr) ((midr) >> 24)
#define MIDR_PART(midr) ((midr) >> 4 & 0xfff)

struct cpu_identity {
	const char *name;   /* for people; never NULL */
	double mhz;         /* nominal; 0 if unknown */
	const char *vendor; /* x86: "GenuineIntel"; else "" */
	unsigned family, model, stepping;
	uint32_t midr; /* Arm; else 0 */
};

/* Set the first three, and leave the rest zero. */
struct machine {
	struct arena *arena;
	const char *root;    /* LIVE_ROOT or a folder */
	bool described_only; /* nothing is opened on it, so all online CPUs are allowed */

	/* What has been read so far. */
	struct cpu_identity identity;
	struct cpulist online, allowed;
	uint32_t *midrs; /* by CPU id, from /proc/cpuinfo */
	size_t midr_count;
	struct topology *topology;
};

/* The first CPU's, read with as few system calls as can be: every run asks for it. */
const struct cpu_identity *machine_identity(struct machine *machine);
/* One CPU's MIDR, since Arm machines mix core types; 0 if unknown. */
uint32_t machine_midr(struct machine *machine, int cpu);
/* "Arm Neoverse-N1", or the bare numbers of a core that is not known. */
const char *midr_name(struct arena *arena, uint32_t midr);
/* Whether some core has more than one CPU online. */
bool machine_has_smt(const struct machine *machine);
/* Both ascending and never empty. */
const struct cpulist *machine_online(struct machine *machine);
const struct cpulist *machine_allowed(struct machine *machine);

/* The CPUs that a file of the kernel's lists, ascending; none if it is missing or damaged. */
struct cpulist machine_read_cpus(struct machine *machine, const char *path);
/* The numbers of a folder's entries that are a prefix and a number, such as cpu12, ascending. */
struct cpulist machine_numbered(struct machine *machine, const char *folder, const char *prefix);
