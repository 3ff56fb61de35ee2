/* Splits lists of events, and parses each event's terms and modifiers. */
#include "event/syntax.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "event/event.h"

/* The mode letters are in the order of enum mode. S matters only to perf's sampling. */
#define MODE_LETTERS "ukhGHI"
#define MODIFIER_LETTERS MODE_LETTERS "DeWpPS"

#ifdef __aarch64__
#define INSTRUCTION_BREAKPOINT_LENGTH 4
#else
#define INSTRUCTION_BREAKPOINT_LENGTH sizeof(long)
#endif

bool is_breakpoint(const char *text)
{
	return !strncasecmp(text, "mem:", 4);
}

/* Finds the first of `stops`, or the end. It skips the slash of a breakpoint's /LENGTH. */
static const char *find_in_head(const char *event, const char *stops)
{
	const char *at = event + strcspn(event, stops);

	if (is_breakpoint(event) && *at == '/' && isdigit((unsigned char)at[1]))
		return at + 1 + strcspn(at + 1, stops);
	return at;
}

/* The first `stop` outside quotes, or else the end. */
static const char *find_unquoted(const char *text, char stop)
{
	for (bool quoted = false; *text && (quoted || *text != stop); text++)
		quoted ^= *text == '\'';
	return text;
}

static const char *skip_space(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

static int take_event(struct arena *arena, const char **at, struct strings *events)
{
	const char *start = skip_space(*at), *end = find_in_head(start, ",{}/");

	if (*end == '/') {
		end = find_unquoted(end + 1, '/');
		end += strcspn(end, ",{}");
	}
	if (*end == '{')
		return FAIL(EINVAL, "'{' may only begin an item, and braces do not nest");
	if (start == end)
		return FAIL(EINVAL, "an event's name is missing");
	strings_add(arena, events, trim(arena_strndup(arena, start, (size_t)(end - start))));
	*at = end;
	return 0;
}

bool are_modifiers(const char *text)
{
	return *text && !text[strspn(text, MODIFIER_LETTERS)];
}

int bad_modifiers(const char *text)
{
	return FAIL(EINVAL, "'%s' is not made of the modifiers u, k, h, G, H, I, D, e, W, p and P",
	            text);
}

static const char *with_modifiers(struct arena *arena, const char *event, const char *modifiers)
{
	const char *colon = strrchr(event, ':'), *slash = strrchr(event, '/');
	const bool joined = (colon && are_modifiers(colon + 1)) ||
	                    (slash && (!slash[1] || are_modifiers(slash + 1)));

	return arena_format(arena, "%s%s%s", event, joined ? "" : ":", modifiers);
}

static int take_braces(struct arena *arena, const char **at, struct event_item *item)
{
	struct strings *events = &item->events;

	do {
		++*at;
		TRY(take_event(arena, at, events));
		strings_add(arena, &item->typed, events->items[events->count - 1]);
	} while (**at == ',');
	if (**at != '}')
		return FAIL(EINVAL, "a '}' is missing");

	const size_t length = strcspn(++*at, ",");
	const char *suffix = trim(arena_strndup(arena, *at, length));

	*at += length;
	if (!*suffix)
		return 0;
	if (*suffix != ':')
		return FAIL(EINVAL, "expected ',' or ':' after '}', not '%.40s'", suffix);
	if (!are_modifiers(suffix + 1))
		return bad_modifiers(suffix + 1);
	for (size_t i = 0; i < events->count; i++)
		events->items[i] = with_modifiers(arena, events->items[i], suffix + 1);
	return 0;
}

int split_event_list(struct arena *arena, const char *text, struct event_items *list)
{
	for (const char *at = text;; at++) {
		struct event_item *item = ARENA_PUSH(arena, list->items, list->count);

		at = skip_space(at);
		item->braced = *at == '{';
		if (item->braced ? take_braces(arena, &at, item)
		                 : take_event(arena, &at, &item->events))
			return FAIL(EINVAL, "in the event list '%.200s': %s", text,
			            error_message());
		if (*at == '}')
			return FAIL(EINVAL, "in the event list '%.200s': a '}' has no '{'", text);
		if (!*at)
			return 0;
	}
}

static int parse_term(char *text, struct pmu_term *term)
{
	char *name = trim(strsep(&text, "="));

	if (!*name)
		return FAIL(EINVAL, "a term has no name");
	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	*term = (struct pmu_term){name, text ? trim(text) : NULL};
	return 0;
}

int parse_terms(struct arena *arena, const char *text, struct pmu_terms *terms)
{
	*terms = (struct pmu_terms){0};
	if (!*skip_space(text))
		return 0;
	for (const char *end;; text = end + 1) {
		end = find_unquoted(text, ',');
		TRY(parse_term(arena_strndup(arena, text, (size_t)(end - text)),
		               ARENA_PUSH(arena, terms->items, terms->count)));
		if (!*end)
			return 0;
	}
}

struct pmu_terms join_terms(struct arena *arena, const struct pmu_terms *first,
                            const struct pmu_terms *second)
{
	struct pmu_terms all = {0};

	for (size_t i = 0; i < first->count + second->count; i++)
		*ARENA_PUSH(arena, all.items, all.count) =
			i < first->count ? first->items[i] : second->items[i - first->count];
	return all;
}

const char *without_spaces(struct arena *arena, const char *text)
{
	char *const name = arena_alloc(arena, strlen(text) + 1, 1);

	for (char *end = name; *text; text++)
		if (!isspace((unsigned char)*text))
			*end++ = *text;
	return name;
}

static int parse_label(struct arena *arena, const char *value, const char **label)
{
	const size_t length = value ? strlen(value) : 0;
	const size_t quote = length >= 2 && value[0] == '\'' && value[length - 1] == '\'';

	if (length == 2 * quote)
		return FAIL(EINVAL, "name= needs a name");
	*label = arena_strndup(arena, value + quote, length - 2 * quote);
	for (const char *letter = *label; *letter; letter++)
		if ((unsigned char)*letter <= ' ' || *letter == '\x7f')
			return FAIL(EINVAL, "a name cannot hold spaces or control characters");
	return 0;
}

static int parse_per_core(const char *value, bool *per_core)
{
	if (value && strcmp(value, "0") && strcmp(value, "1"))
		return FAIL(EINVAL, "percore takes 0 or 1, not '%.40s'", value);
	*per_core = !value || *value == '1';
	return 0;
}

static int parse_spec_terms(struct arena *arena, const char *text, struct event_spec *spec)
{
	struct pmu_terms all;

	TRY(parse_terms(arena, text, &all));
	spec->terms.items = all.items;
	for (size_t i = 0; i < all.count; i++) {
		const struct pmu_term term = all.items[i];

		if (!strcmp(term.name, "name"))
			TRY(parse_label(arena, term.value, &spec->label));
		else if (!strcmp(term.name, "percore"))
			TRY(parse_per_core(term.value, &spec->per_core));
		else if (strcmp(term.name, "period") && strcmp(term.name, "freq"))
			spec->terms.items[spec->terms.count++] = term;
	}
	return 0;
}

/* Parses the terms and modifiers after the first slash, and truncates `text` there. */
static int cut_terms(struct arena *arena, char *text, struct event_spec *spec)
{
	char *open = text + (find_in_head(text, "/") - text);

	if (!*open)
		return 0;

	char *close = open + (find_unquoted(open + 1, '/') - open);

	if (!*close)
		return FAIL(EINVAL, "the closing '/' is missing");
	*open = *close = '\0';
	spec->has_slashes = true;
	spec->modifiers = close + 1 + (close[1] == ':');
	if (close[1] && !are_modifiers(spec->modifiers))
		return bad_modifiers(spec->modifiers);
	return parse_spec_terms(arena, open + 1, spec);
}

int parse_spec(struct arena *arena, const char *text, struct event_spec *spec)
{
	if (strnlen(text, MAX_EVENT_TEXT + 1) > MAX_EVENT_TEXT)
		return FAIL(E2BIG, "longer than the limit of %d characters", MAX_EVENT_TEXT);

	char *head = arena_strdup(arena, text);

	*spec = (struct event_spec){.head = head, .modifiers = ""};
	TRY(cut_terms(arena, head, spec));

	char *colon = strrchr(head, ':');

	if (!*spec->modifiers && colon && are_modifiers(colon + 1)) {
		*colon = '\0';
		spec->modifiers = colon + 1;
	}
	for (unsigned i = 0; i < strlen(MODE_LETTERS); i++)
		spec->modes |= strchr(spec->modifiers, MODE_LETTERS[i]) ? 1U << i : 0;
	for (const char *letter = spec->modifiers; *letter; letter++)
		spec->precise += *letter == 'p';
	if (spec->precise > MOST_PRECISE)
		return FAIL(EINVAL, "the modifier p may be given at most three times");
	return *head ? 0 : FAIL(EINVAL, "the name is missing");
}

static int parse_access(const char *letters, uint32_t *access)
{
	if (!strcmp(letters, "x")) {
		*access = HW_BREAKPOINT_X;
		return 0;
	}
	if (!*letters || letters[strspn(letters, "rw")])
		return FAIL(EINVAL, "the access is r, w, rw or x, not '%s'", letters);
	*access = (strchr(letters, 'r') ? HW_BREAKPOINT_R : 0U) |
	          (strchr(letters, 'w') ? HW_BREAKPOINT_W : 0U);
	return 0;
}

int parse_breakpoint(struct arena *arena, const char *text, struct breakpoint_spec *breakpoint)
{
	char *access = arena_strdup(arena, text + strlen("mem:"));
	char *length = strsep(&access, ":");

	TRY(parse_unsigned(strsep(&length, "/"), 0, UINT64_MAX, &breakpoint->address));
	TRY(parse_access(access ? access : "rw", &breakpoint->access));
	if (length)
		return parse_unsigned(length, 1, HW_BREAKPOINT_LEN_8, &breakpoint->length);
	breakpoint->length = breakpoint->access == HW_BREAKPOINT_X ? INSTRUCTION_BREAKPOINT_LENGTH
	                                                           : HW_BREAKPOINT_LEN_4;
	return 0;
}

bool parse_raw_code(const char *text, uint64_t *code)
{
	char *end;

	if (tolower((unsigned char)text[0]) != 'r' || !isxdigit((unsigned char)text[1]))
		return false;
	errno = 0;
	*code = strtoull(text + 1, &end, 16);
	return !*end && !errno;
}
