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
	PMU_TRANSLATOR, /* not the kernel's: a config is an enum translator_event */
};

struct pmu {
	const char *name;
	uint32_t type;
	enum pmu_kind kind;
	struct cpulist cpus;       /* a core PMU with none covers every CPU */
	struct pmu_folder *folder; /* a cache of its sysfs files; NULL if it has none */
};

/* These three are in every kernel, under fixed types. */
extern const struct pmu software_pmu, tracepoint_pmu, breakpoint_pmu;
/* Under --instrument, this takes the place of the cores' PMUs. */
extern const struct pmu translator_pmu;

struct pmus {
	const struct pmu **items;
	size_t count;
};

/* Set `machine` and zero the rest. Each PMU is read once, on first use. */
struct pmu_tree {
	struct machine *machine;
	struct strings names;
	bool listed;
	bool missing; /* /sys is not mounted; valid once `listed` is set */
	struct pmus loaded;
};

/* NULL if there is none of exactly that name. */
const struct pmu *pmu_find(struct pmu_tree *tree, const char *name);
/* As in perf, `imc` and `uncore_imc` also mean every `uncore_imc_N`, and globs work. */
struct pmus pmu_match(struct pmu_tree *tree, const char *pattern);
/* Lists the core PMUs, ordered by their first CPU. */
struct pmus pmu_find_cores(struct pmu_tree *tree);
/* The name without a trailing _N. */
const char *pmu_stem(struct arena *arena, const char *name);
/* uncore_imc for the box uncore_imc_3; the name itself for other PMUs. */
const char *pmu_family(struct arena *arena, const struct pmu *pmu);

enum { CONFIG_WORDS = 3 };

/* A file in a PMU's format/ folder: the bits of config, config1 or config2 that a term sets. */
struct format_field {
	const char *name;
	unsigned word;
	uint64_t mask;
};

/* Returns NULL if the PMU has no such term. Every PMU has config, config1 and config2. */
const struct format_field *pmu_field(const struct pmu *pmu, const char *name);
/* The config1 bits that allow reads from user space (Arm's rdpmc term), or 0. */
uint64_t pmu_user_read_bits(const struct pmu *core);
/* The number in a file of the PMU's caps/ folder, such as max_precise, or 0. */
unsigned pmu_capability(const struct pmu *pmu, const char *name);
struct strings pmu_field_names(const struct pmu *pmu);
int field_set(const struct format_field *field, uint64_t value, uint64_t config[CONFIG_WORDS]);
uint64_t field_get(const struct format_field *field, uint64_t word);

/* An event that the kernel names in a PMU's events/ folder. */
struct sysfs_alias {
	const char *terms, *unit;
	double scale;
	bool is_level;
};

struct strings pmu_alias_names(const struct pmu *pmu);
bool pmu_has_alias(const struct pmu *pmu, const char *name);
bool pmu_alias(const struct pmu *pmu, const char *name, struct sysfs_alias *alias);
