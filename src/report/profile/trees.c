/*
 * Call trees that fit a screen. Light branches are cut until few enough rows are left, and a chain
 * of calls with no heavy branch is one row.
 */
#include "report/profile/views.h"

enum { LONGEST_IN_CHAIN = 40, DEEPEST_INDENT = 10 };
#define LEAST_SHARE 0.01

struct branch {
	double sum;
	uint32_t heaviest, next; /* its first child, and its next lighter sibling; 0 for none */
	bool is_recursive;
};

struct cut_tree {
	const struct view *view;
	struct table *table;
	struct stack_tree tree;
	struct branch *branches; /* one for each node */
	const bool *is_users;    /* one for each function */
	bool of_callers;
	double least; /* lighter branches are cut */
	bool has_inlined, has_recursive;
};

static const struct profile_function *function_at(const struct cut_tree *cut, uint32_t node)
{
	return cut->view->profile->functions[cut->tree.nodes[node].function];
}

/* Code with no source seems to be the user's if it is in a program, and its name is not reserved.
 */
static bool is_users_code(const struct profile_function *function,
                          const struct profile_frame *frame)
{
	if (frame->file)
		return !frame->is_library;
	return *function->module && *function->module != '[' && !strstr(function->module, ".so") &&
	       *function->name != '_';
}

static const bool *find_users_functions(struct arena *arena, const struct profile *profile)
{
	bool *is_users = ARENA_NEW(arena, bool, profile->function_count);

	for (size_t i = 0; i < profile->frame_count; i++) {
		const struct profile_frame *frame = profile->frames[i];

		is_users[frame->function] |=
			is_users_code(profile->functions[frame->function], frame);
	}
	return is_users;
}

/* Whether it is library code that was inlined into more library code, which the user never wrote.
 */
static bool is_internal(const struct cut_tree *cut, const struct stack_tree *from,
                        const struct stack_node *node)
{
	return node->caller != STACK_ROOT &&
	       cut->view->profile->functions[node->function]->is_inlined &&
	       !cut->is_users[node->function] && !cut->is_users[from->nodes[node->caller].function];
}

/*
 * Returns the node for a call. A recursive call joins its outer one, or the work would be spread
 * over every depth. A library's function joins only its direct caller, since it may serve unrelated
 * code.
 */
static uint32_t copy_call(struct cut_tree *cut, uint32_t caller, uint32_t function)
{
	for (uint32_t at = caller; at != STACK_ROOT; at = cut->tree.nodes[at].caller) {
		if (cut->tree.nodes[at].function == function) {
			cut->branches[at].is_recursive = true;
			return at;
		}
		if (!cut->is_users[function])
			break;
	}
	return stack_tree_callee(&cut->tree, caller, function);
}

/* Copies the branches that have any of the count. */
static void copy_branches(struct cut_tree *cut, const struct stack_tree *from)
{
	struct arena *arena = cut->table->arena;
	const double *sums = stack_tree_sums(arena, from, cut->view->count);
	uint32_t *copies = ARENA_NEW(arena, uint32_t, from->node_count);

	cut->tree = stack_tree_make(arena, 1);
	cut->branches = ARENA_NEW(arena, struct branch, from->node_count);
	for (uint32_t i = 1; i < from->node_count; i++) {
		const struct stack_node *node = &from->nodes[i];

		if (!(sums[i] > 0))
			continue;
		copies[i] = is_internal(cut, from, node)
		                    ? copies[node->caller]
		                    : copy_call(cut, copies[node->caller], node->function);
		if (node->counts)
			*stack_tree_counts(&cut->tree, copies[i]) += node->counts[cut->view->count];
	}
}

static void link_branches(struct cut_tree *cut)
{
	const double *sums = stack_tree_sums(cut->table->arena, &cut->tree, 0);
	const struct indexes ranking = rank_values(cut->table->arena, sums, cut->tree.node_count);

	for (size_t i = ranking.count; i--;) {
		const uint32_t index = (uint32_t)ranking.items[i];
		const struct stack_node *node = &cut->tree.nodes[index];
		struct branch *branch = &cut->branches[index];

		branch->sum = sums[index];

		if (index == STACK_ROOT)
			continue;
		branch->next = cut->branches[node->caller].heaviest;
		cut->branches[node->caller].heaviest = index;
	}
}

static bool is_kept(const struct cut_tree *cut, uint32_t node)
{
	return node && cut->branches[node].sum >= cut->least;
}

/* A chain goes on while nearly all of its first function's count is in one callee. */
static uint32_t chain_end(const struct cut_tree *cut, uint32_t first)
{
	const double least = cut->branches[first].sum - cut->least;
	uint32_t last = first;

	for (uint32_t next;
	     is_kept(cut, next = cut->branches[last].heaviest) && cut->branches[next].sum > least;)
		last = next;
	return last;
}

/* Stops counting soon after `most`. */
static size_t count_rows(const struct cut_tree *cut, uint32_t parent, size_t most)
{
	size_t rows = 0;

	for (uint32_t node = cut->branches[parent].heaviest; is_kept(cut, node) && rows < most;
	     node = cut->branches[node].next)
		rows += 1 + count_rows(cut, chain_end(cut, node), most - rows - 1);
	return rows;
}

/* One function of a chain. */
struct chain_link {
	const char *text;
	bool is_users, is_inlined, is_recursive, is_shown;
};

/* The last function comes first. */
static size_t list_links(const struct cut_tree *cut, uint32_t first, uint32_t last,
                         struct chain_link **links)
{
	struct arena *arena = cut->table->arena;
	size_t count = 0;

	for (uint32_t node = last; node != cut->tree.nodes[first].caller;
	     node = cut->tree.nodes[node].caller) {
		const struct profile_function *function = function_at(cut, node);
		const bool is_recursive = cut->branches[node].is_recursive;

		*ARENA_PUSH(arena, *links, count) = (struct chain_link){
			arena_format(arena, "%s%s%s",
		                     shorten_function(arena, function->name, LONGEST_IN_CHAIN),
		                     function->is_inlined ? "[i]" : "", is_recursive ? "[r]" : ""),
			cut->is_users[function->index], function->is_inlined,
			.is_recursive = is_recursive};
	}
	return count;
}

static void reverse(struct chain_link *links, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		const struct chain_link other = links[count - 1 - i];

		links[count - 1 - i] = links[i];
		links[i] = other;
	}
}

/* Shows the link if there is room, or in any case. */
static void show_link(struct chain_link *link, size_t *room, bool in_any_case)
{
	const size_t width = strlen(link->text) + strlen(" > .. ");

	if (link->is_shown || (width > *room && !in_any_case))
		return;
	link->is_shown = true;
	*room -= MIN(*room, width);
}

/*
 * Chooses the functions that name a chain, from the innermost: that one, the first of the user's,
 * and then as many as fit of that one's callee and the user's others. So a lock is known by its
 * caller.
 */
static void choose_links(struct chain_link *links, size_t count, size_t room)
{
	size_t users = 0;

	while (users < count && !links[users].is_users)
		users++;
	if (users < count)
		show_link(&links[users], &room, true);
	show_link(&links[0], &room, true);
	if (users && users < count)
		show_link(&links[users - 1], &room, false);
	if (users == count)
		show_link(&links[count - 1], &room, false);
	for (size_t i = 0; i < count; i++)
		if (links[i].is_users || users == count)
			show_link(&links[i], &room, false);
}

static const char *describe_chain(struct cut_tree *cut, uint32_t first, uint32_t last,
                                  unsigned depth)
{
	static const size_t widths[DETAILS] = {60, 90, 120};
	struct chain_link *links = NULL;
	const size_t count = list_links(cut, first, last, &links);
	struct strings parts = {0};

	if (cut->of_callers)
		reverse(links, count);
	choose_links(links, count, row_limit(cut->view, widths) - (size_t)2 * depth);
	if (cut->of_callers)
		reverse(links, count);
	for (size_t i = count; i--;) {
		if (links[i].is_shown || i + 1 == count || links[i + 1].is_shown)
			strings_add(cut->table->arena, &parts,
			            links[i].is_shown ? links[i].text : "..");
		cut->has_inlined |= links[i].is_shown && links[i].is_inlined;
		cut->has_recursive |= links[i].is_shown && links[i].is_recursive;
	}
	return strings_join(cut->table->arena, &parts, cut->of_callers ? " < " : " > ");
}

static void add_rows(struct cut_tree *cut, uint32_t parent, unsigned depth)
{
	for (uint32_t node = cut->branches[parent].heaviest; is_kept(cut, node);
	     node = cut->branches[node].next) {
		const uint32_t last = chain_end(cut, node);

		table_add_part(cut->view, cut->table, cut->branches[last].sum);
		table_add(cut->table, describe_chain(cut, node, last, depth));
		table_last(cut->table)->depth = depth;
		add_rows(cut, last, MIN(depth + 1, DEEPEST_INDENT));
	}
}

void add_tree(const struct view *view, const char *subject, const struct stack_tree *tree,
              bool callers)
{
	static const size_t limits[DETAILS] = {10, 25, 50};
	const size_t most = row_limit(view, limits);
	struct block *block = begin_view(view, subject);
	struct cut_tree cut = {view, &block->table,
	                       .is_users = find_users_functions(block->table.arena, view->profile),
	                       .of_callers = callers};

	copy_branches(&cut, tree);
	link_branches(&cut);
	cut.least = LEAST_SHARE * cut.branches[STACK_ROOT].sum;
	while (cut.least > 0 && count_rows(&cut, STACK_ROOT, most + 1) > most)
		cut.least *= 1.1;
	table_add_part_columns(view, cut.table);
	table_add_column(cut.table, callers ? "called from" : "path", PATHS);
	add_rows(&cut, STACK_ROOT, 0);
	if (cut.has_inlined || cut.has_recursive)
		cut.table->legend = arena_format(
			cut.table->arena, "%s%s%s", cut.has_inlined ? "[i] is inlined" : "",
			cut.has_inlined && cut.has_recursive ? ", and " : "",
			cut.has_recursive ? "[r] includes its recursive calls" : "");
}

void add_call_tree(const struct view *view)
{
	const struct stack_tree calls = profile_call_tree(view->document->arena, view->profile);
	const bool is_blocked = view->count == blocked_index(view->document->result);

	add_tree(view, is_blocked ? "paths that blocked" : "call tree", &calls, false);
}
