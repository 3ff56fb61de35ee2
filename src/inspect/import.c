/* --import: reads vendors' lists, keeps them for this CPU model, and says what they held. */
#include <stdio.h>

#include "base/error.h"
#include "event/vendor/imported.h"
#include "inspect/inspect.h"
#include "metric/vendor_names.h"
#include "report/format.h"

enum { MOST_FAULTS_SHOWN = 10 };

/* Notes the first few wrong formulas now, and not only when they are used. */
static void check_formulas(struct catalog *catalog)
{
	struct selection selection = {.arena = catalog->arena, .catalog = catalog};
	struct vendor_names names = {.selection = &selection};
	const size_t most_notes = catalog->notes.count + MOST_FAULTS_SHOWN;

	for (size_t i = 0; i < catalog->metrics.count && catalog->notes.count < most_notes; i++) {
		const struct formula *formula;

		if (vendor_metric_parse(&names, catalog->metrics.items[i], &formula))
			strings_add_once(catalog->arena, &catalog->notes, "%s", error_message());
	}
}

int inspect_import(struct machine *machine, const struct strings *paths)
{
	struct catalog *catalog;
	const char *path;

	TRY(choice_open_catalog(machine, &(struct choice){.event_files = *paths}, &catalog));
	if (catalog->foreign_list)
		return FAIL(EINVAL, "nothing was imported: %s", catalog->foreign_list);

	const size_t events = catalog->listed.count, metrics = catalog->metrics.count;

	TRY(import_save(catalog, &path));
	check_formulas(catalog);
	printf("Imported %zu events and %zu metrics into %s\n", events, metrics,
	       escape_text(machine->arena, path));
	print_notes(machine->arena, &catalog->notes);
	return 0;
}
