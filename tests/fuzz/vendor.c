/*
 * The input is a vendor's list. If it does not begin as JSON does, its lines are the formulas of
 * the metrics a, b, c and so on, and each is also the threshold of the one before.
 */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "event/vendor/vendor.h"
#include "metric/select.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_list(struct catalog *catalog, const char *text)
{
	struct vendor_list list = {catalog, catalog->arena, "/nonexistent/list", "cpu",
	                           .standard = &(struct names){0}};
	const struct json *root;

	if (!json_parse(catalog->arena, list.path, text, &root))
		vendor_list_add(&list, root);
}

static void add_formulas(struct catalog *catalog, const char *text)
{
	const struct strings lines = strings_split(catalog->arena, text, '\n');

	for (size_t i = 0; i < MIN(lines.count, 26); i++)
		catalog_add_metric(
			catalog,
			&(struct vendor_metric){
				.name = arena_format(catalog->arena, "%c", 'a' + (int)i),
				.formula = lines.items[i],
				.threshold = i + 1 < lines.count ? lines.items[i + 1] : NULL,
				.origin = "list"});
}

/* The saved form must load, and give the same value. */
static void check_saved(const struct selection *selection, const struct formula *formula)
{
	double *values = ARENA_NEW(selection->arena, double, selection->event_count);
	const struct formula *saved;

	for (size_t i = 0; i < selection->event_count; i++)
		values[i] = (double)(i % 4);
	if (formula_load(selection->arena, formula->text, selection->event_count, &saved))
		abort();

	const double value = formula_eval(formula, values, 2),
		     again = formula_eval(saved, values, 2);

	if (isinf(value) || (value != again && !(isnan(value) && isnan(again))))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = {0};
	struct machine machine = {.arena = &arena, .root = "/nonexistent"};
	struct selection selection = {.arena = &arena, .catalog = catalog_make(&machine, false)};
	const char *text = arena_strndup(&arena, (const char *)data, size);
	const struct strings all = {(const char *[]){"all"}, 1};

	(*text == '[' || *text == '{' ? add_list : add_formulas)(selection.catalog, text);
	select_vendor_metrics(&selection, &all);
	for (size_t i = 0; i < selection.metric_count; i++)
		check_saved(&selection, selection.metrics[i].formula);
	arena_free(&arena);
	return 0;
}
