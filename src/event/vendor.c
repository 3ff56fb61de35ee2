/*
 * Reads vendors' JSON event lists: Intel's perfmon, the kernel's pmu-events, and Arm's two formats.
 */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/number.h"
#include "event/catalog.h"
#include "event/names.h"
#include "sys/files.h"

enum { MAX_LIST_BYTES = 16 << 20, MAX_LISTED_EVENTS = 65536 };

struct vendor_list {
	struct catalog *catalog;
	struct arena *arena;
	const char *path;
	const char *core;       /* the PMU that its core events are for; "cpu" is every core PMU */
	const char *core_error; /* why `core` is NULL */
	const char *vendor_error; /* set if the list is for another vendor's CPUs */
};

/* Fields of Intel's and the kernel's lists that map directly to PMU terms. */
static const char *const term_fields[][2] = {
	{"CounterMask", "cmask"},       {"Invert", "inv"},        {"EdgeDetect", "edge"},
	{"AnyThread", "any"},           {"Equal", "eq"},          {"PortMask", "ch_mask"},
	{"FCMask", "fc_mask"},          {"RdWrMask", "rdwrmask"}, {"EnAllCores", "enallcores"},
	{"EnAllSlices", "enallslices"}, {"SliceId", "sliceid"},   {"ThreadMask", "threadmask"},
};

/* Units whose PMU is not "uncore_" and the unit's name. */
static const char *const unit_pmus[][2] = {
	{"L3PMC", "amd_l3"},      {"DFPMC", "amd_df"},      {"UMCPMC", "amd_umc"},
	{"CBO", "uncore_cbox"},   {"SBO", "uncore_sbox"},   {"QPI LL", "uncore_qpi"},
	{"UPI LL", "uncore_upi"}, {"iMPH-U", "uncore_arb"},
};

/* The lists give Intel's fixed-counter events codes that the kernel does not accept. */
static const char *const fixed_counter_events[][2] = {
	{"INST_RETIRED.ANY", "event=0xc0"},
	{"CPU_CLK_UNHALTED.THREAD", "event=0x3c"},
	{"CPU_CLK_UNHALTED.CORE", "event=0x3c"},
	{"CPU_CLK_UNHALTED.THREAD_ANY", "event=0x3c,any=1"},
};

static const char *look_up(const char *const pairs[][2], size_t count, const char *key)
{
	for (size_t i = 0; i < count; i++)
		if (same_name(pairs[i][0], key))
			return pairs[i][1];
	return NULL;
}

static const char *text_of(const struct json *object, const char *key)
{
	return json_string(json_get(object, key));
}

/* Reads a number or a numeric string. Of "0xB7, 0xBB" it takes the first. A missing field is 0. */
static int read_number(struct arena *arena, const struct json *event, const char *key,
                       uint64_t *value)
{
	const struct json *field = json_get(event, key);

	*value = 0;
	if (!field || field->type == JSON_NULL)
		return 0;
	if (!field->text)
		return FAIL(EINVAL, "%s is %s", key, json_type_name(field->type));
	if (!*field->text || !strcmp(field->text, "0"))
		return 0;
	if (parse_unsigned(trim(arena_strndup(arena, field->text, strcspn(field->text, ","))), 0,
	                   UINT64_MAX, value))
		return FAIL(EINVAL, "%s: %s", key, error_message());
	return 0;
}

static void add_term(struct arena *arena, struct strings *terms, const char *name, uint64_t value)
{
	if (value || !terms->count)
		strings_add(arena, terms, arena_format(arena, "%s=%#" PRIx64, name, value));
}

/* Combines a field with its extension, which holds bits 8 and up. */
static int add_extended(struct arena *arena, const struct json *event, struct strings *terms,
                        const char *term, const char *low_key, const char *high_key)
{
	uint64_t low, high;

	TRY(read_number(arena, event, low_key, &low));
	TRY(read_number(arena, event, high_key, &high));
	if (high >> 56)
		return FAIL(ERANGE, "%s is too wide", high_key);
	add_term(arena, terms, term, low | high << 8);
	return 0;
}

static int add_register(struct arena *arena, const struct json *event, struct strings *terms)
{
	uint64_t index, value;

	TRY(read_number(arena, event, "MSRIndex", &index));
	TRY(read_number(arena, event, "MSRValue", &value));
	if (index == 0x1a6 || index == 0x1a7)
		add_term(arena, terms, "offcore_rsp", value);
	else if (index == 0x3f7)
		add_term(arena, terms, "frontend", value);
	else if (index == 0x3f6)
		return FAIL(EINVAL, "a load latency event works only when sampled, and its count "
		                    "means nothing");
	else if (index)
		return FAIL(EINVAL,
		            "it needs the register %#" PRIx64 ", for which pcount knows no term",
		            index);
	return 0;
}

/* Whether the field is set to something other than `usual`, "na" or "null". */
static bool has_text(const struct json *event, const char *key, const char *usual)
{
	const char *text = text_of(event, key);

	return text && *text && strcasecmp(text, usual) && strcasecmp(text, "na") &&
	       strcasecmp(text, "null");
}

static int check_usable(struct arena *arena, const struct json *event)
{
	const char *counter = text_of(event, "Counter");
	uint64_t filter;

	TRY(read_number(arena, event, "FILTER_VALUE", &filter));
	if (filter || (has_text(event, "Filter", "0") && !json_get(event, "FILTER_VALUE")))
		return FAIL(EINVAL,
		            "it needs a filter: write its terms between the slashes of its PMU");
	if (has_text(event, "CounterType", "PGMABLE") || (counter && same_name(counter, "FIXED")))
		return FAIL(EINVAL, "it is a fixed or free-running counter: use its name from "
		                    "sysfs (see --list)");
	if (!json_get(event, "EventCode") && !json_get(event, "UMask"))
		return FAIL(EINVAL, "the list gives no EventCode for it");
	return 0;
}

static int read_terms(struct arena *arena, const struct json *event, const char **text)
{
	struct strings terms = {0};
	uint64_t ports, classes;

	TRY(check_usable(arena, event));
	TRY(add_extended(arena, event, &terms, "event", "EventCode", "ExtSel"));
	TRY(read_number(arena, event, "PortMask", &ports));
	TRY(read_number(arena, event, "FCMask", &classes));
	/* Where there are such masks, UMaskExt only repeats them. */
	TRY(add_extended(arena, event, &terms, "umask", "UMask",
	                 ports || classes ? "" : "UMaskExt"));
	for (size_t i = 0; i < LENGTH(term_fields); i++) {
		uint64_t value;

		TRY(read_number(arena, event, term_fields[i][0], &value));
		add_term(arena, &terms, term_fields[i][1], value);
	}
	TRY(add_register(arena, event, &terms));
	*text = strings_join(arena, &terms, ",");
	return 0;
}

static int read_pmu(const struct vendor_list *list, const struct json *event, const char **pmu)
{
	const char *unit = text_of(event, "Unit");

	if (!unit || !*unit || same_name(unit, "cpu")) {
		*pmu = list->core;
		return *pmu ? 0 : FAIL(EINVAL, "%s", list->core_error);
	}
	*pmu = look_up(unit_pmus, LENGTH(unit_pmus), unit);
	if (*pmu)
		return 0;
	if (unit[strspn(unit, WORD_LETTERS)])
		return FAIL(EINVAL, "pcount knows no PMU for the unit '%.40s'", unit);
	*pmu = starts_with(unit, "cpu_") ? unit : arena_format(list->arena, "uncore_%s", unit);
	return 0;
}

static int define_x86(const struct vendor_list *list, const struct json *event,
                      struct table_entry *entry)
{
	const char *pmu,
		*terms = look_up(fixed_counter_events, LENGTH(fixed_counter_events), entry->name);

	TRY(read_pmu(list, event, &pmu));
	if (!terms)
		TRY(read_terms(list->arena, event, &terms));
	entry->definition = arena_format(list->arena, "%s/%s/", pmu, terms);
	return 0;
}

static int define_arm(const struct vendor_list *list, const struct json *event,
                      struct table_entry *entry)
{
	uint64_t code;

	if (!json_get(event, "code"))
		return FAIL(EINVAL, "the list gives no code for it");
	TRY(read_number(list->arena, event, "code", &code));
	entry->definition = arena_format(list->arena, "%s/event=%#" PRIx64 "/", list->core, code);
	return 0;
}

static const char *description_of(struct arena *arena, const struct json *event)
{
	static const char *const keys[] = {"BriefDescription", "title", "description",
	                                   "PublicDescription"};

	for (size_t i = 0; i < LENGTH(keys); i++) {
		const char *text = text_of(event, keys[i]);

		if (text)
			return arena_strndup(arena, text, strcspn(text, "\r\n"));
	}
	return "";
}

/* An error in one event disables only that event. Entries with no name are metrics, and skipped. */
static int add_event(const struct vendor_list *list, const struct json *event)
{
	struct catalog *catalog = list->catalog;
	const char *x86_name = text_of(event, "EventName");
	const char *name = x86_name ? x86_name : event->key ? event->key : text_of(event, "name");

	if (!name || !*name)
		return 0;
	if (catalog->listed.count == MAX_LISTED_EVENTS)
		return FAIL(E2BIG, "%s: more than the limit of %d events", list->path,
		            MAX_LISTED_EVENTS);

	struct table_entry entry = {.name = arena_strdup(catalog->arena, name),
	                            .unit = "",
	                            .description = description_of(catalog->arena, event)};

	if (list->vendor_error)
		entry.refusal = list->vendor_error;
	else if ((x86_name ? define_x86 : define_arm)(list, event, &entry))
		entry.refusal = arena_format(catalog->arena, "%s:%u: %s", list->path, event->line,
		                             error_message());
	else
		entry.definition = arena_strdup(catalog->arena, entry.definition);
	catalog_add_listed(catalog, &entry);
	return 0;
}

static bool lists_event(const struct json *events, const char *name)
{
	JSON_EACH(event, events)
	{
		if (text_of(event, "EventName") && same_name(text_of(event, "EventName"), name))
			return true;
	}
	return false;
}

/* Intel's lists do not name their core type, so on a hybrid CPU tell by their top-down events. */
static void choose_x86_pmu(struct vendor_list *list, const struct json *events)
{
	if (catalog_cores(list->catalog)->count == 1 || !pmu_find(&list->catalog->tree, "cpu_atom"))
		return;
	list->core = lists_event(events, "TOPDOWN.SLOTS")          ? "cpu_core"
	             : lists_event(events, "TOPDOWN_RETIRING.ALL") ? "cpu_atom"
	                                                           : NULL;
	list->core_error = "this CPU has several types of core: add \"Unit\": \"cpu_core\" or "
			   "\"cpu_atom\" to the event";
}

/* The part number of the core that an Arm list is for, or 0. */
static uint64_t arm_part(struct arena *arena, const struct json *root)
{
	uint64_t part;

	if (!read_number(arena, root, "cpuid", &part) && part)
		return part & 0xfff;
	return read_number(arena, json_get(root, "product_configuration"), "part_num", &part)
	               ? 0
	               : part;
}

static void choose_arm_pmu(struct vendor_list *list, uint64_t part)
{
	struct catalog *catalog = list->catalog;
	const struct pmus *cores = catalog_cores(catalog);

	for (size_t i = 0; i < cores->count; i++) {
		const struct cpulist *cpus = &cores->items[i]->cpus;

		if (cpus->count &&
		    MIDR_PART(machine_midr(catalog->machine, cpus->ids[0])) == part) {
			list->core = cores->items[i]->name;
			return;
		}
	}
	strings_add_once(catalog->arena, &catalog->notes,
	                 "%s is for another core (part %#" PRIx64
	                 "), so its codes may count something else here",
	                 list->path, part);
}

static void check_vendor(struct vendor_list *list, bool for_intel, bool for_arm)
{
	struct catalog *catalog = list->catalog;
	const struct cpu_identity *cpu = machine_identity(catalog->machine);
	const bool other_than_intel =
		cpu->midr || (*cpu->vendor && strcmp(cpu->vendor, "GenuineIntel"));

	if (!(for_arm && *cpu->vendor) && !(for_intel && other_than_intel))
		return;
	list->vendor_error =
		arena_format(catalog->arena,
	                     "%s lists %s events, whose codes mean something else on this CPU (%s)",
	                     list->path, for_arm ? "Arm" : "Intel", cpu->name);
	strings_add(catalog->arena, &catalog->notes, list->vendor_error);
}

static int read_list(struct vendor_list *list)
{
	const size_t before = list->catalog->listed.count;
	const struct json *root;
	char *text;

	TRY(read_text_file(list->arena, list->path, MAX_LIST_BYTES, &text));
	TRY(json_parse(list->arena, list->path, text, &root));

	const struct json *intel = json_get(root, "Events"), *arm = json_get(root, "events");
	const struct json *events = intel                      ? intel
	                            : arm                      ? arm
	                            : root->type == JSON_ARRAY ? root
	                                                       : NULL;
	const uint64_t part = arm_part(list->arena, root);

	check_vendor(list, intel, arm);
	if (part && !list->vendor_error)
		choose_arm_pmu(list, part);
	else if (!arm)
		choose_x86_pmu(list, events);
	JSON_EACH(event, events)
	{
		TRY(add_event(list, event));
	}
	if (list->catalog->listed.count == before)
		return FAIL(EINVAL,
		            "%s: no events found; expected a list from Intel's perfmon, the "
		            "kernel's pmu-events or Arm",
		            list->path);
	return 0;
}

int vendor_list_read(struct catalog *catalog, const char *path)
{
	struct arena scratch = {0};
	struct vendor_list list = {
		.catalog = catalog, .arena = &scratch, .path = path, .core = "cpu"};
	const int outcome = read_list(&list);

	arena_free(&scratch);
	return outcome;
}
