#include "machine/machine.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "sys/files.h"

/* A kernel's list is empty if its file is missing or damaged. */
static struct cpulist read_online(struct machine *machine)
{
	const char *text = sys_read(machine->arena, machine->root, CPU_FOLDER "/online");
	struct cpulist list;

	if (!text || cpulist_parse(machine->arena, text, &list) < 0)
		return (struct cpulist){0};
	return cpulist_sorted(machine->arena, &list);
}

static struct cpulist read_cpu_folders(struct machine *machine)
{
	const struct strings names = sys_list(machine->arena, machine->root, CPU_FOLDER);
	struct cpulist list = {0};

	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if (!starts_with(name, "cpu") || !isdigit((unsigned char)name[3]))
			continue;

		const unsigned long cpu = strtoul(name + 3, NULL, 10);

		if (cpu < MAX_CPUS &&
		    sys_read_long(1, machine->root, CPU_FOLDER "/%s/online", name))
			cpulist_add(machine->arena, &list, (int)cpu);
	}
	return cpulist_sorted(machine->arena, &list);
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
		machine->online = read_online(machine);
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
