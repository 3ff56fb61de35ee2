#include "machine/machine.h"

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

/* With no /sys, the CPUs that the kernel lets us use are the only ones known to exist. */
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
