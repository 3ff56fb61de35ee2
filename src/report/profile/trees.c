/*
 * Call trees that fit a screen. Light branches are cut until few enough rows are left, and a chain
 * of calls with no heavy branch is one row.
 */
#include "report/profile/views.h"

enum { LONGEST_IN_CHAIN = 44, SHORTEST_IN_CHAIN = 21, DEEPEST_INDENT = 10 };
#define LEAST_SHARE 0.01

struct branch {
	double sum;
	uint32_t heaviest, next; /* its first child, and its next lighter sibling; 0 for none */
	uint32_t generated;      /* the innermost generated function on its path, or STACK_ROOT */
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

/* Such a function is in the language that the user wrote, and those around it are its runtime's. */
static bool is_generated(const struct profile_function *function)
{
	return !strcmp(function->module, "[jit]");
}

/* Code with no source counts as the user's if it is in a program and has no reserved name. */
static bool is_users_code(const struct profile_function *function,
                          const struct profile_frame *frame)
{
	if (is_generated(function))
		return true;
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

/* Tells whether it is library code that was inlined into other library code. */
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
 * code. Between two generated functions, the runtime's frames are left out.
 */
static uint32_t copy_call(struct cut_tree *cut, uint32_t caller, uint32_t function)
{
	const bool generated = is_generated(cut->view->profile->functions[function]);
	const uint32_t outer = cut->branches[caller].generated;

	for (uint32_t at = caller; at != (generated ? STACK_ROOT : outer);
	     at = cut->tree.nodes[at].caller) {
		if (cut->tree.nodes[at].function == function) {
			cut->branches[at].is_recursive = true;
			return at;
		}
		if (!cut->is_users[function])
			break;
	}

	const uint32_t node =
		stack_tree_callee(&cut->tree, generated && outer ? outer : caller, function);

	cut->branches[node].generated = generated ? node : outer;
	return node;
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

/* The end of a sibling's chain, if it has the same name as the end of this one; else NULL. */
static const struct profile_function *find_namesake(const struct cut_tree *cut, uint32_t first)
{
	const char *name = function_at(cut, chain_end(cut, first))->name;

	for (uint32_t other = cut->branches[cut->tree.nodes[first].caller].heaviest;
	     is_kept(cut, other); other = cut->branches[other].next)
		if (other != first && !strcmp(function_at(cut, chain_end(cut, other))->name, name))
			return function_at(cut, chain_end(cut, other));
	return NULL;
}

struct chain_link {
	const struct profile_function *function;
	bool is_users, is_recursive, is_shown;
};

struct chain {
	struct chain_link *links; /* from the innermost function */
	size_t count;
	size_t longest_name;
};

static struct chain list_links(const struct cut_tree *cut, uint32_t first, uint32_t last)
{
	struct chain chain = {.longest_name = LONGEST_IN_CHAIN};
	const uint32_t above = cut->tree.nodes[first].caller;
	/* Beside generated code, all other code is the runtime's. */
	const bool has_generated = cut->branches[last].generated != cut->branches[above].generated;

	for (uint32_t node = last; node != above; node = cut->tree.nodes[node].caller)
		chain.count++;
	chain.links = ARENA_NEW(cut->table->arena, struct chain_link, chain.count);
	for (size_t i = 0; i < chain.count; i++, last = cut->tree.nodes[last].caller)
		chain.links[cut->of_callers ? chain.count - 1 - i : i] = (struct chain_link){
			function_at(cut, last),
			has_generated ? cut->branches[last].generated == last
				      : cut->is_users[cut->tree.nodes[last].function],
			.is_recursive = cut->branches[last].is_recursive};
	return chain;
}

/* Two dots take the place of the arrow where links are not shown. */
static const char *chain_text(const struct cut_tree *cut, const struct chain *chain)
{
	struct arena *arena = cut->table->arena;
	const char *text = "";
	bool is_in_gap = false;

	for (size_t i = 0; i < chain->count; i++) {
		const struct chain_link *link =
			&chain->links[cut->of_callers ? i : chain->count - 1 - i];
		const char *arrow = is_in_gap ? " .. " : !i ? "" : cut->of_callers ? " < " : " > ";

		is_in_gap = !link->is_shown;
		if (is_in_gap)
			continue;

		const char *name =
			shorten_function(arena, link->function->name, chain->longest_name);

		text = arena_format(arena, "%s%s%s%s%s", text, arrow + (!*text && *arrow),
		                    name + strspn(name, "."),
		                    link->function->is_inlined ? "[i]" : "",
		                    link->is_recursive ? "[r]" : "");
	}
	return is_in_gap ? arena_format(arena, "%s ..", text) : text;
}

static bool show_if_room(const struct cut_tree *cut, struct chain *chain, size_t link, size_t room)
{
	if (!chain->links[link].is_shown) {
		chain->links[link].is_shown = true;
		chain->links[link].is_shown = strlen(chain_text(cut, chain)) <= room;
	}
	return chain->links[link].is_shown;
}

/*
 * A chain is named by its innermost function and the innermost of the user's, so that a lock is
 * known by its caller. If it ends like a sibling, the outermost of the user's tells them apart. The
 * user's other functions follow while there is room.
 */
static void choose_links(const struct cut_tree *cut, struct chain *chain, bool has_namesake,
                         size_t room)
{
	size_t inner = NO_INDEX, outer = chain->count - 1;

	for (size_t i = 0; i < chain->count; i++) {
		if (chain->links[i].is_users) {
			inner = MIN(inner, i);
			outer = i;
		}
	}
	chain->links[0].is_shown = true;
	chain->links[inner == NO_INDEX ? 0 : inner].is_shown = true;
	chain->links[outer].is_shown |= has_namesake;
	while (chain->longest_name > SHORTEST_IN_CHAIN && strlen(chain_text(cut, chain)) > room)
		chain->longest_name--;
	if (inner != NO_INDEX && inner && strlen(chain_text(cut, chain)) > room)
		chain->links[0].is_shown = false;
	show_if_room(cut, chain, inner == NO_INDEX ? outer : MAX(inner, 1) - 1, room);
	for (size_t i = 0; i < chain->count; i++)
		if ((inner == NO_INDEX || chain->links[i].is_users) &&
		    !show_if_room(cut, chain, i, room))
			break;
}

static const char *describe_chain(struct cut_tree *cut, uint32_t first, uint32_t last,
                                  unsigned depth)
{
	static const size_t widths[DETAILS] = {58, 100, 130};
	const struct profile_function *namesake = find_namesake(cut, first);
	const char *module = function_at(cut, last)->module;
	const char *suffix = namesake && strcmp(namesake->module, module)
	                             ? arena_format(cut->table->arena, " (%s)", module)
	                             : "";
	struct chain chain = list_links(cut, first, last);

	choose_links(cut, &chain, namesake, row_limit(cut->view, widths) - (size_t)2 * depth);
	for (size_t i = 0; i < chain.count; i++) {
		cut->has_inlined |= chain.links[i].is_shown && chain.links[i].function->is_inlined;
		cut->has_recursive |= chain.links[i].is_shown && chain.links[i].is_recursive;
	}
	return arena_format(cut->table->arena, "%s%s", chain_text(cut, &chain), suffix);
}

static void add_rows(struct cut_tree *cut, uint32_t parent, unsigned depth)
{
	for (uint32_t node = cut->branches[parent].heaviest; is_kept(cut, node);
	     node = cut->branches[node].next) {
		const uint32_t last = chain_end(cut, node);

		table_add_row(cut->table);
		table_add_part(cut->view, cut->table, cut->branches[last].sum);
		table_add(cut->table, cut->of_callers ? "called from" : "path", PATHS,
		          describe_chain(cut, node, last, depth));
		table_last(cut->table)->depth = depth;
		add_rows(cut, last, MIN(depth + 1, DEEPEST_INDENT));
	}
}

struct table *add_tree(const struct view *view, const char *subject, const struct stack_tree *tree,
                       bool callers)
{
	static const char *const legends[] = {
		NULL, "[i] is inlined", "[r] includes its recursive calls",
		"[i] is inlined, and [r] includes its recursive calls"};
	static const size_t limits[DETAILS] = {10, 25, 50}, second_limits[DETAILS] = {6, 25, 50};
	const bool is_second = view->count != leading_count(view->document->result);
	const size_t most = row_limit(view, is_second ? second_limits : limits);
	struct block *block = begin_view(view, subject);
	struct cut_tree cut = {view, &block->table,
	                       .is_users = find_users_functions(block->table.arena, view->profile),
	                       .of_callers = callers};

	copy_branches(&cut, tree);
	link_branches(&cut);
	cut.least = LEAST_SHARE * cut.branches[STACK_ROOT].sum;
	while (cut.least > 0 && count_rows(&cut, STACK_ROOT, most + 1) > most)
		cut.least *= 1.1;
	add_rows(&cut, STACK_ROOT, 0);
	cut.table->legend = legends[cut.has_inlined + 2 * cut.has_recursive];
	return cut.table;
}

struct table *add_call_tree(const struct view *view)
{
	const struct stack_tree calls = profile_call_tree(view->document->arena, view->profile);
	const bool is_blocked = view->count == blocked_index(view->document->result);

	return add_tree(view, is_blocked ? "paths that blocked" : "call tree", &calls, false);
}
