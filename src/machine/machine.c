/* Reads which CPUs are online and allowed, and identifies the processor from /proc/cpuinfo. */
#include "machine/machine.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "sys/files.h"

struct cpulist machine_read_cpus(struct machine *machine, const char *path)
{
	const char *text = sys_read(machine->arena, machine->root, "%s", path);
	struct cpulist list;

	if (!text || cpulist_parse(machine->arena, text, &list) < 0)
		return (struct cpulist){0};
	return cpulist_sorted(machine->arena, &list);
}

/* Hexadecimal, the highest CPU first, with a comma after every eight digits. */
static struct cpulist parse_mask(struct arena *arena, const char *mask)
{
	struct cpulist list = {0};
	int cpu = 0;

	for (size_t i = strlen(mask); i-- && cpu < MAX_CPUS;) {
		if (!isxdigit((unsigned char)mask[i]))
			continue;

		const long digit = strtol((char[]){mask[i], '\0'}, NULL, 16);

		for (int bit = 0; bit < 4; bit++, cpu++)
			if (digit >> bit & 1)
				cpulist_add(arena, &list, cpu);
	}
	return list;
}

struct cpulist machine_read_sharers(struct machine *machine, const char *folder, const char *list,
                                    const char *mask)
{
	struct arena *arena = machine->arena;
	const struct cpulist cpus =
		machine_read_cpus(machine, arena_format(arena, "%s/%s", folder, list));

	if (cpus.count)
		return cpus;
	return parse_mask(arena, sys_read(arena, machine->root, "%s/%s", folder, mask) ?: "");
}

struct cpulist machine_numbered(struct machine *machine, const char *folder, const char *prefix)
{
	const struct strings names = sys_list(machine->arena, machine->root, "%s", folder);
	struct cpulist list = {0};

	for (size_t i = 0; i < names.count; i++) {
		uint64_t number;

		if (starts_with(names.items[i], prefix) &&
		    !parse_unsigned(names.items[i] + strlen(prefix), 0, MAX_CPUS - 1, &number))
			cpulist_add(machine->arena, &list, (int)number);
	}
	return cpulist_sorted(machine->arena, &list);
}

static struct cpulist read_cpu_folders(struct machine *machine)
{
	const struct cpulist present = machine_numbered(machine, CPU_FOLDER, "cpu");
	struct cpulist online = {0};

	for (size_t i = 0; i < present.count; i++)
		if (sys_read_long(1, machine->root, CPU_FOLDER "/cpu%d/online", present.ids[i]))
			cpulist_add(machine->arena, &online, present.ids[i]);
	return online;
}

/* Returns the CPUs that this thread may use. With no /sys, no others are known. */
static struct cpulist own_cpus(struct machine *machine)
{
	struct cpulist list = cpulist_of_thread(machine->arena, 0);

	if (!list.count)
		cpulist_add(machine->arena, &list, 0);
	return list;
}

const struct cpulist *machine_online(struct machine *machine)
{
	if (!machine->online.count)
		machine->online = machine_read_cpus(machine, CPU_FOLDER "/online");
	if (!machine->online.count)
		machine->online = read_cpu_folders(machine);
	if (!machine->online.count)
		machine->online = own_cpus(machine);
	return &machine->online;
}

const struct cpulist *machine_allowed(struct machine *machine)
{
	if (machine->described_only)
		return machine_online(machine);
	if (!machine->allowed.count)
		machine->allowed = own_cpus(machine);
	return &machine->allowed;
}

bool machine_has_smt(const struct machine *machine)
{
	return sys_read_long(0, machine->root, CPU_FOLDER "/smt/active") > 0;
}

/* On Arm, /proc/cpuinfo has no model name, only these numbers. */
static const struct {
	uint8_t implementer;
	uint16_t part;
	char name[24];
} arm_cores[] = {
	{0x41, 0xd03, "Arm Cortex-A53"},       {0x41, 0xd04, "Arm Cortex-A35"},
	{0x41, 0xd05, "Arm Cortex-A55"},       {0x41, 0xd07, "Arm Cortex-A57"},
	{0x41, 0xd08, "Arm Cortex-A72"},       {0x41, 0xd09, "Arm Cortex-A73"},
	{0x41, 0xd0a, "Arm Cortex-A75"},       {0x41, 0xd0b, "Arm Cortex-A76"},
	{0x41, 0xd0c, "Arm Neoverse-N1"},      {0x41, 0xd0d, "Arm Cortex-A77"},
	{0x41, 0xd40, "Arm Neoverse-V1"},      {0x41, 0xd41, "Arm Cortex-A78"},
	{0x41, 0xd42, "Arm Cortex-A78AE"},     {0x41, 0xd44, "Arm Cortex-X1"},
	{0x41, 0xd46, "Arm Cortex-A510"},      {0x41, 0xd47, "Arm Cortex-A710"},
	{0x41, 0xd48, "Arm Cortex-X2"},        {0x41, 0xd49, "Arm Neoverse-N2"},
	{0x41, 0xd4a, "Arm Neoverse-E1"},      {0x41, 0xd4d, "Arm Cortex-A715"},
	{0x41, 0xd4e, "Arm Cortex-X3"},        {0x41, 0xd4f, "Arm Neoverse-V2"},
	{0x41, 0xd80, "Arm Cortex-A520"},      {0x41, 0xd81, "Arm Cortex-A720"},
	{0x41, 0xd82, "Arm Cortex-X4"},        {0x41, 0xd84, "Arm Neoverse-V3"},
	{0x41, 0xd85, "Arm Cortex-X925"},      {0x41, 0xd87, "Arm Cortex-A725"},
	{0x41, 0xd8e, "Arm Neoverse-N3"},      {0x43, 0x0af, "Cavium ThunderX2"},
	{0x46, 0x001, "Fujitsu A64FX"},        {0x48, 0xd01, "HiSilicon TaiShan-v110"},
	{0x4e, 0x004, "NVIDIA Carmel"},        {0x51, 0x001, "Qualcomm Oryon"},
	{0x61, 0x022, "Apple M1 Icestorm"},    {0x61, 0x023, "Apple M1 Firestorm"},
	{0x6d, 0xd49, "Microsoft Cobalt 100"}, {0xc0, 0xac3, "AmpereOne"},
	{0xc0, 0xac4, "AmpereOne A"},
};

const char *midr_name(struct arena *arena, uint32_t midr)
{
	for (size_t i = 0; i < LENGTH(arm_cores); i++)
		if (arm_cores[i].implementer == MIDR_IMPLEMENTER(midr) &&
		    arm_cores[i].part == MIDR_PART(midr))
			return arm_cores[i].name;
	return arena_format(arena, "Arm implementer 0x%02x part 0x%03x", MIDR_IMPLEMENTER(midr),
	                    MIDR_PART(midr));
}

/* Points after "key : " in a record of /proc/cpuinfo, or returns "". A newline ends the value. */
static const char *find_field(const char *record, const char *key)
{
	const char *line = record;

	while (*line && *line != '\n') {
		if (*line == *key && starts_with(line, key)) {
			const char *after = line + strlen(key);

			after += strspn(after, " \t");
			if (*after == ':')
				return after + 1 + strspn(after + 1, " \t");
		}
		line = strchrnul(line, '\n');
		line += *line == '\n';
	}
	return "";
}

static const char *text_field(struct arena *arena, const char *record, const char *key)
{
	const char *value = find_field(record, key);

	return trim(arena_strndup(arena, value, strcspn(value, "\n")));
}

static uint32_t number_field(const char *record, const char *key)
{
	return (uint32_t)strtoul(find_field(record, key), NULL, 0);
}

static uint32_t record_midr(const char *record)
{
	const uint32_t implementer = number_field(record, "CPU implementer");
	const uint32_t architecture = 0xf; /* the same in every core since Armv7 */

	if (!implementer)
		return 0;
	return implementer << 24 | number_field(record, "CPU variant") << 20 | architecture << 16 |
	       number_field(record, "CPU part") << 4 | number_field(record, "CPU revision");
}

/*
 * Returns the nominal clock rate, on x86 that of the TSC, which is half of "bogomips". "cpu MHz" is
 * the current frequency, so it is the last choice.
 */
static double nominal_mhz(const char *root, const char *record, const char *name)
{
	const char *rating = strstr(name, "@ ");
	const uint32_t cpu = number_field(record, "processor");
	const double bogomips = strtod(find_field(record, "bogomips"), NULL);

	if (rating && strstr(rating, "GHz"))
		return strtod(rating + 1, NULL) * 1000;
	if (bogomips > 0 && strstr(find_field(record, "flags"), " tsc "))
		return bogomips / 2;
	if (!sys_read_long(0, root, CPU_FOLDER "/cpu%u/cpufreq/cpuinfo_max_freq", cpu))
		return strtod(find_field(record, "cpu MHz"), NULL);

	const long khz = sys_read_long(0, root, CPU_FOLDER "/cpu%u/cpufreq/base_frequency", cpu);

	if (khz)
		return (double)khz / 1000;
	return (double)sys_read_long(0, root, CPU_FOLDER "/cpu%u/acpi_cppc/nominal_freq", cpu);
}

/* Each architecture has its own key for the name, and some put it after a record on the system. */
static const char *processor_name(struct arena *arena, const char *cpuinfo)
{
	static const char *const keys[] = {"model name", "Model Name", "cpu model", "cpu",
	                                   "uarch",      "isa",        "vendor_id"};

	for (size_t i = 0; i < LENGTH(keys); i++) {
		for (const char *record = cpuinfo; record; record = strstr(record, "\n\n")) {
			record += strspn(record, "\n");

			const char *name = text_field(arena, record, keys[i]);

			if (*name)
				return name;
		}
	}
	return "unknown CPU";
}

const struct cpu_identity *machine_identity(struct machine *machine)
{
	struct cpu_identity *identity = &machine->identity;

	if (identity->name)
		return identity;

	const char *head = sys_read_head(machine->arena, machine->root, "/proc/cpuinfo");
	const char *record = head ? head : "";

	identity->vendor = text_field(machine->arena, record, "vendor_id");
	identity->family = number_field(record, "cpu family");
	identity->model = number_field(record, "model");
	identity->stepping = number_field(record, "stepping");
	identity->midr = record_midr(record);
	identity->name = identity->midr ? midr_name(machine->arena, identity->midr)
	                                : processor_name(machine->arena, record);
	identity->mhz = nominal_mhz(machine->root, record, identity->name);
	return identity;
}

static void read_midrs(struct machine *machine)
{
	const char *record = sys_read(machine->arena, machine->root, "/proc/cpuinfo");

	for (; record; record = strstr(record, "\n\n")) {
		record += strspn(record, "\n");

		const uint32_t cpu = number_field(record, "processor");

		if (cpu >= MAX_CPUS || !*find_field(record, "processor"))
			continue;
		while (machine->midr_count <= cpu)
			(void)ARENA_PUSH(machine->arena, machine->midrs, machine->midr_count);
		machine->midrs[cpu] = record_midr(record);
	}
}

uint32_t machine_midr(struct machine *machine, int cpu)
{
	const char *text = sys_read(machine->arena, machine->root,
	                            CPU_FOLDER "/cpu%d/regs/identification/midr_el1", cpu);

	if (text)
		return (uint32_t)strtoull(text, NULL, 16);
	if (!machine->midr_count && machine_identity(machine)->midr)
		read_midrs(machine);
	return (size_t)cpu < machine->midr_count ? machine->midrs[cpu] : 0;
}
