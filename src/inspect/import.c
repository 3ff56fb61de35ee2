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
	struct strings faults = {0};

	for (size_t i = 0; i < catalog->metrics.count && faults.count < MOST_FAULTS_SHOWN; i++) {
		const struct formula *formula;

		if (vendor_metric_parse(&names, catalog->metrics.items[i], &formula))
			strings_add_once(catalog->arena, &faults, "%s", error_message());
	}
	for (size_t i = 0; i < faults.count; i++)
		strings_add(catalog->arena, &catalog->notes, faults.items[i]);
}

int inspect_import(struct machine *machine, const struct strings *paths)
{
	struct catalog *catalog;
	const char *path;

	TRY(catalog_open(machine, paths, &catalog));
	if (catalog->foreign_list)
		return FAIL(EINVAL, "nothing was imported: %s", catalog->foreign_list);

	const size_t events = catalog->listed.count, metrics = catalog->metrics.count;

	TRY(import_save(catalog, &path));
	check_formulas(catalog);
	printf("Imported %zu events and %zu metrics into %s\n", events, metrics,
	       escape_text(machine->arena, path));
	fflush(stdout);
	for (size_t i = 0; i < catalog->notes.count; i++)
		fprintf(stderr, "note: %s\n", escape_text(machine->arena, catalog->notes.items[i]));
	return 0;
}
