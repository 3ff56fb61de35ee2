/* Picks a CPU's tables. They are searched unparsed, since a run needs few of their lines. */
#include "event/model.h"

#include <string.h>

#include "base/embedded.h"
#include "event/names.h"

#define TABLES "tables/"

static const char *next_line(const char *line)
{
	return strchr(line, '\n') + 1;
}

static char *copy_line(struct arena *arena, const char *line)
{
	return arena_strndup(arena, line, strcspn(line, "\n"));
}

/* The first line from here on that begins with that word, or NULL. */
static const char *find_line(const char *line, const char *word)
{
	for (; *line; line = next_line(line))
		if (same_initial(line, word) && word_is(line, strcspn(line, " [\n"), word))
			return line;
	return NULL;
}

static char *find_setting(struct arena *arena, const char *text, const char *key)
{
	for (const char *line = text; *line; line = next_line(line)) {
		if (*line == '@' && word_is(line + 1, strcspn(line, " \n") - 1, key))
			return trim(copy_line(arena, line + 1 + strlen(key)));
		if (*line != '@' && *line != '#')
			break;
	}
	return NULL;
}

static const char *table_text(struct arena *arena, const char *name)
{
	return embedded_text(embedded_events, arena_format(arena, TABLES "%s", name));
}

bool model_has_table(struct arena *arena, const char *name)
{
	return table_text(arena, name);
}

static void add_table(struct arena *arena, struct model *model, const char *name)
{
	const char *text = table_text(arena, name);

	if (!text || strings_has(&model->names, name))
		return;
	strings_add(arena, &model->names, name);
	strings_add(arena, &model->texts, text);
	for (char *parents = find_setting(arena, text, "extends"); parents;)
		add_table(arena, model, strsep(&parents, " "));
}

uint32_t core_midr(struct machine *machine, const struct pmu *core)
{
	return core->cpus.count ? machine_midr(machine, core->cpus.ids[0])
	                        : machine_identity(machine)->midr;
}

static const char *core_id(struct machine *machine, const struct pmu *core)
{
	const struct cpu_identity *cpu = machine_identity(machine);

	if (*cpu->vendor)
		return arena_format(machine->arena, "%s-%u-%02X-%X/%s", cpu->vendor, cpu->family,
		                    cpu->model, cpu->stepping, core->name);

	const uint32_t midr = core_midr(machine, core);

	if (!midr)
		return arena_format(machine->arena, "unknown/%s", core->name);
	return arena_format(machine->arena, "Arm-%02X-%03X-r%up%u/%s", MIDR_IMPLEMENTER(midr),
	                    MIDR_PART(midr), midr >> 20 & 0xf, midr & 0xf, core->name);
}

/* Each line of the map is a glob and a table's name. */
static const char *table_for(struct arena *arena, const char *id)
{
	for (const char *line = embedded_text(embedded_events, "models"); *line;
	     line = next_line(line)) {
		if (strncmp(line, id, strcspn(line, "*?[ ")))
			continue;

		char *table = copy_line(arena, line);

		if (glob_matches(strsep(&table, " "), id))
			return trim(table);
	}
	return "generic";
}

struct model model_identify(struct machine *machine, const struct pmu *core)
{
	struct model model = {0};

	add_table(machine->arena, &model,
	          core == &translator_pmu ? core->name
	                                  : table_for(machine->arena, core_id(machine, core)));
	add_table(machine->arena, &model, "generic");
	return model;
}

struct model model_of_all_tables(struct arena *arena)
{
	struct model model = {0};

	for (const struct embedded_file *file = embedded_events; file->path; file++) {
		if (starts_with(file->path, TABLES)) {
			strings_add(arena, &model.names, file->path + strlen(TABLES));
			strings_add(arena, &model.texts, file->text);
		}
	}
	return model;
}

/* NAME[UNIT] DEFINITION # DESCRIPTION */
static struct table_entry parse_entry(struct arena *arena, const char *line)
{
	char *description = copy_line(arena, line);
	char *definition = strsep(&description, "#");
	char *unit = strsep(&definition, " ");
	const char *name = strsep(&unit, "[");

	return (struct table_entry){.name = name,
	                            .unit = unit ? strsep(&unit, "]") : "",
	                            .definition = definition ? trim(definition) : "",
	                            .description = description ? trim(description) : ""};
}

static const char *find_entry(const char *line, const char *name)
{
	if (name)
		return strchr("#@", *name) ? NULL : find_line(line, name);
	while (*line && strchr("#@\n", *line))
		line = next_line(line);
	return *line ? line : NULL;
}

void model_entries(struct arena *arena, const struct model *model, const char *name,
                   struct table_entries *entries)
{
	for (size_t i = 0; i < model->texts.count; i++)
		for (const char *line = model->texts.items[i]; (line = find_entry(line, name));
		     line = next_line(line))
			*ARENA_PUSH(arena, entries->items, entries->count) =
				parse_entry(arena, line);
}

char *model_setting(struct arena *arena, const struct model *model, const char *key)
{
	char *value = NULL;

	for (size_t i = 0; !value && i < model->texts.count; i++)
		value = find_setting(arena, model->texts.items[i], key);
	return value;
}
