#include "inspect/events_access.h"

#include "base/error.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "metric/select.h"

int probe_selection(struct selection *selection, bool dry, const struct access **access)
{
	struct plan plan = {.selection = selection, .options.dry = dry};
	struct prober prober;
	int outcome = 0;

	prober_open(&prober, &plan);
	for (size_t i = 0; !outcome && i < selection->event_count; i++)
		outcome = prober_next(&prober, i);
	for (size_t i = 0; !outcome && i < selection->event_count; i++)
		if (event_is_run_time(&selection->events[i])) /* a run has a total for it */
			plan.access[i] = (struct access){.status = STATUS_EXACT};
	*access = plan.access;
	return outcome;
}

static int judge_events(struct group_verdict *verdict, bool dry)
{
	struct selection *selection = &verdict->selection;
	const struct access *access;
	size_t refused = 0;

	TRY(probe_selection(selection, dry, &access));
	for (size_t i = 0; i < selection->event_count; i++)
		if (access[i].status != STATUS_EXACT && !refused++)
			verdict->reason = arena_format(selection->arena, "%s: %s",
			                               selection->events[i].name, access[i].reason);
	verdict->works = !refused ? "yes" : refused < selection->event_count ? "partly" : "no";
	return 0;
}

int probe_group(struct catalog *catalog, const char *word, event_probe *probe,
                struct group_verdict *verdict)
{
	*verdict = (struct group_verdict){
		.selection = {.arena = catalog->arena, .catalog = catalog}, .works = "no"};
	TRY(group_find(catalog->arena, word, &verdict->group));

	const int outcome = select_group(&verdict->selection, &verdict->group, word, probe);

	if (outcome != -ENODEV)
		return outcome ? outcome : judge_events(verdict, !probe);
	verdict->reason = arena_strdup(catalog->arena, error_message());
	return 0;
}
