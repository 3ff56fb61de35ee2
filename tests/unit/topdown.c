/* The top-down tree, on shares that are given outright. */
#include "report/output/outputs.h"
#include "results.h"

/* A metric: its formula over one event, whose count is 100, and its place in a tree. */
struct line {
	const char *name, *formula, *tree, *parent, *threshold;
};

static const char *render(const struct line *lines, size_t count, void (*format)(struct printer *p))
{
	struct result *result = ARENA_NEW(&test_arena, struct result, 1);

	result_init(result, &test_arena);
	result->command = strings_split(&test_arena, "./app,a b", ',');
	result_make_columns(result, 1, count);
	describe_event(result, 0, "slots");
	for (size_t i = 0; i < count; i++) {
		struct tree_node *node = &result->columns[1 + i].node;

		describe_metric(result, i, lines[i].name, "%", lines[i].formula);
		*node = (struct tree_node){.tree = lines[i].tree, .parent = lines[i].parent};
		if (lines[i].threshold)
			CHECK_OK(
				formula_load(&test_arena, lines[i].threshold, 1, &node->threshold));
	}
	SUMMED(result, PERIOD_NS, 100);
	return printed((struct printer){.result = result}, format);
}

/* With each run of spaces as one, unless it begins a line. */
static const char *squeezed(const char *text)
{
	char *const copy = arena_strdup(&test_arena, text), *end = copy;
	bool in_indent = true;

	for (; *text; text++) {
		in_indent = *text == '\n' || (in_indent && *text == ' ');
		if (in_indent || *text != ' ' || end[-1] != ' ')
			*end++ = *text;
	}
	*end = '\0';
	return copy;
}

#define TEXT(lines) squeezed(render(lines, LENGTH(lines), text_report))
#define CHECK_HAS(text, part) \
	(strstr(text, part) ? (void)0 : test_fail(__FILE__, __LINE__, "no\n%s\nin\n%s", part, text))

static const struct line three_levels[] = {
	{"tma_l2_bound", "25", "", "tma_memory_bound", NULL},
	{"tma_retiring", "55", "", NULL, "55-70"},
	{"tma_backend_bound", "45", "", NULL, "$0-20"},
	{"tma_core_bound", "15", "", "tma_backend_bound", NULL},
	{"tma_memory_bound", "30", "", "tma_backend_bound", NULL},
	{"flat", "1", NULL, NULL, NULL},
};

TEST(the_path_follows_the_largest_child_that_is_past_its_threshold)
{
	const char *text = TEXT(three_levels);

	CHECK_HAS(text, "\nflat 1.0000 %\n\nTop-down Value Unit\n");
	CHECK_HAS(text, "\ntma_retiring 55.0000 %\n"
	                "tma_backend_bound 45.0000 % <==\n"
	                "  tma_core_bound 15.0000 %\n"
	                "  tma_memory_bound 30.0000 % <==\n"
	                "    tma_l2_bound 25.0000 % <==\n\n"
	                "Bottleneck: tma_backend_bound > tma_memory_bound > tma_l2_bound\n"
	                "What to try: The core waits for data. ");
	CHECK_HAS(text, "\nLook closer: pcount -g CACHE,TLB ./app 'a b'\n");
}

TEST(the_page_draws_each_bar_within_its_parents)
{
	const char *page = render(three_levels, LENGTH(three_levels), html_report);

	CHECK_HAS(page, "left:55.0%;width:45.0%");
	CHECK_HAS(page, "left:55.0%;width:15.0%");
	CHECK_HAS(page, "left:70.0%;width:30.0%");
	CHECK_HAS(page, "--depth:2\">tma_l2_bound");
}

TEST(a_type_of_core_that_did_no_work_has_no_tree)
{
	static const struct line lines[] = {{"retiring:cpu_core", "0/0", "cpu_core", NULL, NULL},
	                                    {"retiring:cpu_atom", "80", "cpu_atom", NULL, NULL}};
	const char *text = TEXT(lines);

	CHECK(!strstr(text, "cpu_core"));
	CHECK_HAS(text, "Top-down:cpu_atom");
	CHECK_HAS(text, "What to try: Most slots");
}

TEST(no_metric_is_lost_to_a_missing_or_circular_parent)
{
	static const struct line lines[] = {
		{"a", "1", "", "b", NULL}, {"b", "2", "", "a", NULL}, {"c", "3", "", "z", "0"}};
	const char *text = TEXT(lines);

	CHECK_HAS(text, "\nc 3.0000 %\na 1.0000 %\nb 2.0000 %\n");
	CHECK(!strstr(text, "Bottleneck"));
}
