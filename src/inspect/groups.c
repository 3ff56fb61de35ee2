/* --list-groups: one line for each group, or the details of those that match a pattern. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/json_writer.h"
#include "event/names.h"
#include "inspect/inspect.h"
#include "metric/select.h"
#include "report/format.h"

static int probe_group_events(const char *word, struct group_support *support)
{
	struct selection *selection = &support->selection;
	const struct access *access;
	size_t refused = 0;

	TRY(group_find(selection->arena, word, &support->group));
	TRY(select_group(selection, &support->group, word));
	TRY(probe_selection(selection, &access));
	for (size_t i = 0; i < selection->event_count; i++)
		if (access[i].status != STATUS_EXACT && !refused++)
			support->reason = arena_format(selection->arena, "%s: %s",
			                               selection->events[i].name, access[i].reason);
	support->works = !refused ? "yes" : refused < selection->event_count ? "partly" : "no";
	return 0;
}

int probe_group(struct catalog *catalog, const char *word, struct group_support *support)
{
	*support = (struct group_support){
		.selection = {.arena = catalog->arena, .catalog = catalog}, .works = "no"};
	support->selection.probe = catalog->machine->described_only ? NULL : event_opens;

	const int outcome = probe_group_events(word, support);

	if (outcome)
		support->reason = arena_strdup(catalog->arena, error_message());
	return outcome == -ENODEV ? 0 : outcome;
}

static void print_line(struct arena *arena, const struct group_support *support)
{
	const struct group *group = &support->group;

	printf("%-10s %2s  %-6s  %s", escape_word(arena, group->name),
	       group->number < 0 ? "-" : arena_format(arena, "%d", group->number), support->works,
	       escape_text(arena, group->purpose));
	if (support->reason)
		printf(" (%s)", escape_text(arena, support->reason));
	putchar('\n');
}

/* The formula with the events' names in place of their numbers, as --metric takes it. */
static const char *format_formula(const struct selection *selection, const struct metric *metric)
{
	struct strings pieces = strings_split(selection->arena, metric->formula->text, '$');

	for (size_t i = 1; i < pieces.count; i++) {
		char *rest;
		const char *name = selection->events[strtoul(pieces.items[i], &rest, 10)].name;

		pieces.items[i] = arena_format(selection->arena, "{%s}%s", name, rest);
	}
	return strings_join(selection->arena, &pieces, "");
}

static void print_details(struct arena *arena, const struct group_support *support)
{
	const struct selection *selection = &support->selection;
	const struct strings lines = strings_split(arena, support->group.explanation, '\n');

	if (support->group.path)
		printf("  file    %s\n", escape_text(arena, support->group.path));
	for (size_t i = 0; i < selection->event_count; i++)
		printf("  event   %s: %s\n", escape_text(arena, selection->events[i].name),
		       escape_text(arena, selection->events[i].description));
	for (size_t i = 0; i < selection->metric_count; i++) {
		const struct metric *metric = &selection->metrics[i];
		const char *unit = *metric->unit ? arena_format(arena, " [%s]", metric->unit) : "";

		printf("  metric  %s\n",
		       escape_text(arena, arena_format(arena, "%s%s = %s", metric->name, unit,
		                                       format_formula(selection, metric))));
	}
	for (size_t i = 0; i < selection->notes.count; i++)
		printf("  note    %s\n", escape_text(arena, selection->notes.items[i]));
	putchar('\n');
	for (size_t i = 0; i < lines.count; i++)
		printf("  %s\n", escape_text(arena, lines.items[i]));
	putchar('\n');
}

static void put_members(struct json_writer *json, const struct selection *selection)
{
	json_begin_array(json, "events");
	json_one_line(json);
	for (size_t i = 0; i < selection->event_count; i++)
		json_put_string(json, NULL, selection->events[i].name);
	json_end_array(json);
	json_begin_array(json, "metrics");
	for (size_t i = 0; i < selection->metric_count; i++) {
		json_begin_object(json, NULL);
		json_one_line(json);
		json_put_string(json, "metric", selection->metrics[i].name);
		json_put_string(json, "unit", selection->metrics[i].unit);
		json_put_string(json, "formula", format_formula(selection, &selection->metrics[i]));
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_json(const struct group_support *supports, size_t count)
{
	struct json_writer json = {.out = stdout};

	json_begin_object(&json, NULL);
	json_put_number(&json, "schema", 1);
	json_begin_array(&json, "groups");
	for (size_t i = 0; i < count; i++) {
		const struct group *group = &supports[i].group;

		json_begin_object(&json, NULL);
		json_put_string(&json, "name", group->name);
		json_put_number(&json, "number",
		                group->number < 0 ? NAN : (long double)group->number);
		json_put_string(&json, "purpose", group->purpose);
		json_put_string(&json, "works", supports[i].works);
		json_put_string(&json, "reason", supports[i].reason);
		json_put_string(&json, "file", group->path);
		put_members(&json, &supports[i].selection);
		json_put_string(&json, "explanation", group->explanation);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}

/* Returns the names that match. If none does, takes the pattern for a number or a path. */
static struct strings choose_words(struct arena *arena, const char *pattern)
{
	const struct strings names = group_names(arena);
	struct strings words = {0};

	if (!pattern)
		return names;
	for (size_t i = 0; i < names.count; i++)
		if (glob_matches(pattern, names.items[i]))
			strings_add(arena, &words, names.items[i]);
	if (!words.count)
		strings_add(arena, &words, pattern);
	return words;
}

int inspect_groups(struct machine *machine, const struct choice *choice, const char *pattern,
                   bool json)
{
	struct arena *arena = machine->arena;
	const struct strings words = choose_words(arena, pattern);
	struct group_support *supports = ARENA_NEW(arena, struct group_support, words.count);
	struct catalog *catalog;

	TRY(choice_open_catalog(machine, choice, &catalog));
	for (size_t i = 0; i < words.count; i++) {
		const int outcome = probe_group(catalog, words.items[i], &supports[i]);

		if (outcome && pattern)
			return outcome;
	}
	if (json)
		print_json(supports, words.count);
	for (size_t i = 0; !json && i < words.count; i++) {
		print_line(arena, &supports[i]);
		if (pattern)
			print_details(arena, &supports[i]);
	}
	return 0;
}
