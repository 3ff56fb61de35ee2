#include <string.h>

#include "base/embedded.h"
#include "check.h"
#include "inspect/inspect.h"
#include "metric/groupfile.h"

static bool has_metric(const struct variant *variant, const char *name)
{
	for (size_t i = 0; i < variant->metrics.shown.count; i++)
		if (!strcmp(variant->metrics.shown.items[i].name, name))
			return true;
	return false;
}

static struct group built_in_group(const char *name)
{
	const char *suffix = arena_format(&test_arena, "-%s.txt", name);
	const struct embedded_file *file = embedded_events;
	struct group group = {.name = name};

	while (file->path && !strstr(file->path, suffix))
		file++;
	CHECK(file->path);
	CHECK_OK(group_parse(&test_arena, file->text, &group));
	return group;
}

/* Without a PMU the doctor skips these, so a bad instruction or a renamed metric would hide. */
TEST(each_kernel_runs_here_and_each_variant_has_its_figure)
{
	const struct known_counts known = known_counts(&test_arena, 10);

	for (size_t i = 0; i < known.count; i++) {
		known.items[i].run(10);
		CHECK(known.items[i].scale > 0);
		if (!known.items[i].group)
			continue;

		const struct group group = built_in_group(known.items[i].group);

		for (size_t j = 0; j < group.variant_count; j++)
			CHECK(group.variants[j].refusal ||
			      has_metric(&group.variants[j], known.items[i].name));
	}
}
