/* The kernel's event sources, as sysfs describes them. */
#pragma once

#include <stdint.h>

#include "base/text.h"
#include "machine/machine.h"

enum pmu_kind {
	PMU_SOFTWARE, /* software, tracepoint, breakpoint: needs no counter */
	PMU_FREE,     /* msr and the like: follows a task, needs no counter, refuses exclude bits */
	PMU_CORE,     /* one type of core, with a few counters to share */
	PMU_SHARED,   /* uncore and energy: opened once on each of `cpus`, refuses exclude bits */
};

struct pmu {
	const char *name;
	uint32_t type;
	enum pmu_kind kind;
	struct cpulist cpus;       /* a core PMU with none covers every CPU */
	struct pmu_folder *folder; /* what has been read; NULL if sysfs lacks it */
};

/* These three are in every kernel, under fixed types. */
extern const struct pmu software_pmu, tracepoint_pmu, breakpoint_pmu;

struct pmus {
	const struct pmu **items;
	size_t count;
};

/* Set machine, and leave the rest zero. Each PMU is read once, when first asked for. */
struct pmu_tree {
	struct machine *machine;
	struct strings names;
	bool listed;
	bool missing; /* known once listed: /sys is not mounted */
	struct pmus loaded;
};

/* NULL if there is none of exactly that name. */
const struct pmu *pmu_find(struct pmu_tree *tree, const char *name);
/* As in perf, `imc` and `uncore_imc` also mean every `uncore_imc_N`, and globs work. */
struct pmus pmu_match(struct pmu_tree *tree, const char *pattern);
/* In the order of their first CPUs. */
struct pmus pmu_find_cores(struct pmu_tree *tree);
/* The name without a number at its end. */
const char *pmu_stem(struct arena *arena, const char *name);
/* uncore_imc for the box uncore_imc_3; the name itself for other PMUs. */
const char *pmu_family(struct arena *arena, const struct pmu *pmu);

enum { CONFIG_WORDS = 3 };

/* The bits of config, config1 or config2 that a term fills, from the lowest up. */
struct field {
	const char *name;
	unsigned word;
	uint64_t mask;
};

/* NULL if the PMU has no such term. Every PMU has the three whole words. */
const struct field *pmu_field(const struct pmu *pmu, const char *name);
struct strings pmu_field_names(const struct pmu *pmu);
int field_set(const struct field *field, uint64_t value, uint64_t config[CONFIG_WORDS]);
uint64_t field_get(const struct field *field, uint64_t word);

/* An event that the kernel names in a PMU's events/ folder. */
struct alias {
	const char *terms, *unit;
	double scale;
	bool is_level;
};

struct strings pmu_alias_names(const struct pmu *pmu);
bool pmu_has_alias(const struct pmu *pmu, const char *name);
bool pmu_alias(const struct pmu *pmu, const char *name, struct alias *alias);
