/* Resolves CPU expressions, which choose CPUs by ID or by their position in a domain. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "machine/parts.h"
#include "machine/topology.h"

enum { MAX_TERMS = 4096 };

struct cpuexpr_resolver {
	struct arena *arena;
	struct machine *machine;
	const struct cpulist *usable;
	struct cpulist *cpus;
};

static int add_cpu(struct cpuexpr_resolver *resolver, int cpu)
{
	if (resolver->cpus->count == MAX_CPUS)
		return FAIL(E2BIG, "the list has more than %d CPUs", MAX_CPUS);
	cpulist_add(resolver->machine->arena, resolver->cpus, cpu);
	return 0;
}

static const char *usable_text(const struct cpuexpr_resolver *resolver)
{
	return cpulist_format(resolver->arena, resolver->usable);
}

static int parse_numbers(struct cpuexpr_resolver *resolver, const char *text,
                         struct cpulist *numbers)
{
	TRY(cpulist_parse(resolver->arena, text, numbers));
	if (!numbers->count)
		return FAIL(EINVAL, "a list is empty; the usable CPUs are %s",
		            usable_text(resolver));
	return 0;
}

static int add_ids(struct cpuexpr_resolver *resolver, const char *text)
{
	struct cpulist ids;

	TRY(parse_numbers(resolver, text, &ids));
	for (size_t i = 0; i < ids.count; i++) {
		const int cpu = ids.ids[i];

		if (cpulist_find(resolver->usable, cpu) == NO_INDEX)
			return FAIL(EINVAL, "CPU %d is %s; the usable CPUs are %s", cpu,
			            cpulist_has(machine_online(resolver->machine), cpu)
			                    ? "not allowed for this process"
			                    : "offline or does not exist",
			            usable_text(resolver));
		TRY(add_cpu(resolver, cpu));
	}
	return 0;
}

/* The first CPU of each list, then the second of each that has one, and so on. */
static struct cpulist interleave(struct arena *arena, const struct cpulist *lists, size_t count)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += lists[i].count;

	struct cpulist mixed = {ARENA_NEW(arena, int, total), 0};

	for (size_t round = 0; mixed.count < total; round++)
		for (size_t i = 0; i < count; i++)
			if (round < lists[i].count)
				mixed.ids[mixed.count++] = lists[i].ids[round];
	return mixed;
}

/* Reorders the CPUs so that every core appears once before any SMT sibling does. */
static struct cpulist cores_first(const struct cpuexpr_resolver *resolver,
                                  const struct cpulist *natural)
{
	struct cpulist *cores = ARENA_NEW(resolver->arena, struct cpulist, natural->count);
	size_t count = 0;
	int last_core = -1;

	for (size_t i = 0; i < natural->count; i++) {
		const int core = machine_domain_of(resolver->machine, LEVEL_CORE, natural->ids[i]);

		if (core != last_core)
			cores[count++].ids = &natural->ids[i];
		cores[count - 1].count++;
		last_core = core;
	}
	return interleave(resolver->arena, cores, count);
}

static const char *known_domains(const struct cpuexpr_resolver *resolver)
{
	struct strings known = {0};

	for (enum level level = 0; LEVEL_LETTERS[level]; level++) {
		const size_t count = machine_division(resolver->machine, level)->count;
		const char *names = domain_name(resolver->arena, level, 0);

		if (count > 1)
			names = arena_format(resolver->arena, "%s to %s", names,
			                     domain_name(resolver->arena, level, count - 1));
		if (count)
			strings_add(resolver->arena, &known, names);
	}
	if (machine_core_domain(resolver->machine, 'P').count)
		strings_add(resolver->arena, &known, "P, E");
	return strings_join(resolver->arena, &known, ", ");
}

/* The division that the name's first letter stands for, or NULL. */
static const struct division *find_division(const struct cpuexpr_resolver *resolver,
                                            const char *name)
{
	for (enum level level = 0; LEVEL_LETTERS[level]; level++)
		if (LEVEL_LETTERS[level] == toupper((unsigned char)*name))
			return machine_division(resolver->machine, level);
	return NULL;
}

/* Empty if there is no domain of that name. */
static struct cpulist domain_cpus(const struct cpuexpr_resolver *resolver, const char *name)
{
	const struct division *division = find_division(resolver, name);
	uint64_t number = 0;

	if (!division && strlen(name) == 1)
		return machine_core_domain(resolver->machine, (char)toupper((unsigned char)*name));
	if (!division || !division->count ||
	    (strcasecmp(name, "N") && parse_unsigned(name + 1, 0, division->count - 1, &number)))
		return (struct cpulist){0};
	return division->domains[number];
}

/* Gets the domain's usable CPUs, in natural order. */
static int find_domain(const struct cpuexpr_resolver *resolver, const char *name,
                       struct cpulist *cpus)
{
	const struct cpulist all = domain_cpus(resolver, name);

	if (!all.count)
		return FAIL(EINVAL, "there is no domain '%.40s'; this machine has %s", name,
		            known_domains(resolver));
	*cpus = cpulist_within(resolver->arena, &all, resolver->usable);
	if (!cpus->count)
		return FAIL(EINVAL, "no CPU of %s is allowed; the usable CPUs are %s", name,
		            usable_text(resolver));
	return 0;
}

static int add_position(struct cpuexpr_resolver *resolver, const char *name,
                        const struct cpulist *domain, uint64_t position)
{
	if (position < domain->count)
		return add_cpu(resolver, domain->ids[position]);

	const struct cpulist ascending = cpulist_sorted(resolver->arena, domain);

	return FAIL(ERANGE, "%s has no position %" PRIu64 ", only 0 to %zu: its usable CPUs are %s",
	            name, position, domain->count - 1, cpulist_format(resolver->arena, &ascending));
}

static int add_domain(struct cpuexpr_resolver *resolver, const char *name)
{
	struct cpulist domain;

	TRY(find_domain(resolver, name, &domain));
	for (size_t i = 0; i < domain.count; i++)
		TRY(add_cpu(resolver, domain.ids[i]));
	return 0;
}

static int add_positions(struct cpuexpr_resolver *resolver, const char *name, const char *text)
{
	struct cpulist domain, positions;

	TRY(find_domain(resolver, name, &domain));
	TRY(parse_numbers(resolver, text, &positions));

	const struct cpulist sorted = cores_first(resolver, &domain);

	for (size_t i = 0; i < positions.count; i++)
		TRY(add_position(resolver, name, &sorted, (uint64_t)positions.ids[i]));
	return 0;
}

static int add_chunks(struct cpuexpr_resolver *resolver, const char *name, const char *count_text,
                      const char *chunk_text, const char *stride_text)
{
	struct cpulist domain;
	uint64_t count, chunk, stride;

	TRY(find_domain(resolver, name, &domain));
	TRY(parse_unsigned(count_text, 1, MAX_CPUS, &count));
	TRY(parse_unsigned(chunk_text, 1, MAX_CPUS, &chunk));
	TRY(parse_unsigned(stride_text, 1, MAX_CPUS, &stride));
	if (stride < chunk)
		return FAIL(EINVAL, "chunks of %s overlap at a stride of %s", chunk_text,
		            stride_text);
	for (uint64_t i = 0; i < count; i++)
		TRY(add_position(resolver, name, &domain, i / chunk * stride + i % chunk));
	return 0;
}

/* If count_text is NULL, all the CPUs are added. */
static int add_scattered(struct cpuexpr_resolver *resolver, const char *kind,
                         const char *count_text)
{
	const struct division *division = find_division(resolver, kind);

	if (!division || kind[1])
		return FAIL(EINVAL, "scatter needs a kind of domain, one of N, S, D, C and M");

	struct cpulist *domains = ARENA_NEW(resolver->arena, struct cpulist, division->count);

	for (size_t i = 0; i < division->count; i++) {
		domains[i] =
			cpulist_within(resolver->arena, &division->domains[i], resolver->usable);
		domains[i] = cores_first(resolver, &domains[i]);
	}

	const struct cpulist all = interleave(resolver->arena, domains, division->count);
	uint64_t count = all.count;

	if (!count)
		return FAIL(EINVAL, "no usable CPU is in a domain of the kind %s", kind);
	if (count_text)
		TRY(parse_unsigned(count_text, 1, MAX_CPUS, &count));
	for (uint64_t i = 0; i < count; i++)
		TRY(add_position(resolver, kind, &all, i));
	return 0;
}

static int add_term(struct cpuexpr_resolver *resolver, const char *term)
{
	const struct strings parts = strings_split(resolver->arena, term, ':');
	const char **part = parts.items;

	for (size_t i = 0; i < parts.count; i++)
		part[i] = trim(arena_strdup(resolver->arena, part[i]));

	const bool chunked = !strcasecmp(part[0], "E"), logical = !strcasecmp(part[0], "L");

	if (parts.count == 1)
		return isalpha((unsigned char)*part[0]) ? add_domain(resolver, part[0])
		                                        : add_ids(resolver, part[0]);
	if (chunked && parts.count == 3)
		return add_chunks(resolver, part[1], part[2], "1", "1");
	if (chunked && parts.count == 5)
		return add_chunks(resolver, part[1], part[2], part[3], part[4]);
	if (parts.count <= 3 && !strcasecmp(part[1], "scatter"))
		return add_scattered(resolver, part[0], parts.count == 3 ? part[2] : NULL);
	if (logical && parts.count == 3)
		return add_positions(resolver, part[1], part[2]);
	if (parts.count == 2 && (!chunked || isdigit((unsigned char)*part[1])))
		return add_positions(resolver, logical ? "N" : part[0], part[1]);
	return FAIL(EINVAL, "write it as 0,2,4-6, S0, S0:0-2, E:N:4, E:N:4:1:2 or S:scatter, "
	                    "with @ between several");
}

int cpuexpr_resolve(struct machine *machine, const char *text, const struct cpulist *usable,
                    struct cpulist *cpus)
{
	const struct strings terms = strings_split(machine->arena, text, '@');

	*cpus = (struct cpulist){0};
	if (terms.count > MAX_TERMS)
		return FAIL(E2BIG, "a CPU expression may have at most %d parts", MAX_TERMS);
	for (size_t i = 0; i < terms.count; i++) {
		SCRATCH_ARENA(scratch);
		const int outcome =
			add_term(&(struct cpuexpr_resolver){&scratch, machine, usable, cpus},
		                 terms.items[i]);

		if (outcome)
			return FAIL(-outcome, "CPU expression '%.80s': %s", text, error_message());
	}
	return 0;
}
