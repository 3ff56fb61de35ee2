#include "translate/runtime/code/cache.h"

#include <sys/mman.h>

#include "base/search.h"
#include "translate/exec.h"
#include "translate/runtime/code/emit.h"
#include "translate/runtime/support.h"
#include "translate/runtime/switch.h"

enum {
	CODE_BYTES = 128 << 20,
	MOST_LINKS = 1 << 21,
	MOST_UNITS = 1 << 20,
	MOST_ENTRIES = 1 << 21,
	MOST_MARKS = 1 << 24,
	UNIT_ROOM = 1 << 16, /* more than one unit needs, of bytes and of anything else */
	ENTRY_BUCKETS = 1 << 18,
	PAGE_BUCKETS = 1 << 14,
};

#define CODE_START RESERVED_START
#define LINKS_START (CODE_START + CODE_BYTES)

struct cache cache;
static _Atomic uint32_t entry_buckets[ENTRY_BUCKETS];
static uint32_t page_buckets[PAGE_BUCKETS];

/* Nearby addresses get nearby buckets, which saves page faults and cache misses. */
static _Atomic uint32_t *entry_bucket(uint64_t address)
{
	return &entry_buckets[(address >> 4) % ENTRY_BUCKETS];
}

static uint32_t *page_bucket(uint64_t address)
{
	return &page_buckets[address / PAGE_BYTES % PAGE_BUCKETS];
}

static uint32_t *table_bucket(const struct entry *entry)
{
	return &cache.tables[entry->arrival == BY_INDIRECT_CALL][entry->address % TABLE_BUCKETS];
}

static void reset(void)
{
	cache.code = (uint8_t *)CODE_START;
	cache.unit_count = cache.entry_count = cache.link_count = 1;
	cache.mark_count = 0;
	cache.generation++;
}

void cache_init(void)
{
	const size_t link_bytes = MOST_LINKS * sizeof(struct link);

	if (is_error(SYSTEM_CALL(mmap, CODE_START, CODE_BYTES + link_bytes,
	                         PROT_READ | PROT_WRITE | PROT_EXEC,
	                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0)))
		fail("the translator cannot map memory that is writable and executable");
	cache.links = (struct link *)LINKS_START;
	cache.units = reserve_memory(MOST_UNITS * sizeof *cache.units);
	cache.entries = reserve_memory(MOST_ENTRIES * sizeof *cache.entries);
	cache.marks = reserve_memory(MOST_MARKS * sizeof *cache.marks);
	reset();
}

bool cache_is_full(void)
{
	return (uint64_t)cache.code > LINKS_START - UNIT_ROOM || cache.unit_count == MOST_UNITS ||
	       cache.entry_count > MOST_ENTRIES - UNIT_ROOM ||
	       cache.mark_count > MOST_MARKS - UNIT_ROOM ||
	       cache.link_count > MOST_LINKS - UNIT_ROOM;
}

void cache_flush(void)
{
	for (uint32_t i = cache.unit_count; --i;)
		cache_kill(&cache.units[i]);
	atomic_thread_fence(memory_order_seq_cst);
	for (const struct thread *thread = threads; thread; thread = thread->next_thread)
		while (thread->is_in_cache)
			SYSTEM_CALL(sched_yield);
	memset(page_buckets, 0, sizeof page_buckets);
	reset();
}

void cache_prefetch(uint64_t address)
{
	__builtin_prefetch(entry_bucket(address));
	__builtin_prefetch((const void *)address);
}

struct entry *cache_find(uint64_t address, enum arrival arrival)
{
	for (uint32_t i = *entry_bucket(address); i; i = cache.entries[i].next)
		if (cache.entries[i].address == address && cache.entries[i].arrival == arrival)
			return &cache.entries[i];
	return NULL;
}

const struct unit *cache_unit_at(uint64_t code)
{
	if (code < CODE_START || code >= LINKS_START)
		return NULL;
	/* Unit 0 is unused, and its code is 0. */
	return &cache.units[COUNT_LEADING(i, cache.unit_count, cache.units[i].code <= code) - 1];
}

struct unit *cache_begin_unit(uint64_t start)
{
	struct unit *unit = &cache.units[cache.unit_count];

	*unit = (struct unit){.start = start,
	                      .code = code_address(),
	                      .first_mark = cache.mark_count,
	                      .first_entry = cache.entry_count};
	return unit;
}

struct entry *cache_add_entry(uint64_t address, enum arrival arrival)
{
	struct entry *entry = &cache.entries[cache.entry_count++];

	*entry = (struct entry){
		.address = address, .code = code_address(), .arrival = (uint8_t)arrival};
	return entry;
}

struct link *cache_add_link(enum link_reason reason, uint64_t address, uint8_t *site)
{
	struct link *link = &cache.links[cache.link_count++];
	uint8_t *const code = cache.code;

	*link = (struct link){.reason = (uint8_t)reason,
	                      .site = (uint32_t)(uint64_t)site,
	                      .unit = cache.unit_count,
	                      .address = address};
	cache.code = link->stub;
	emit_set(THREAD_FIELD(exit), (int32_t)(uint64_t)link);
	emit_jump((uint64_t)enter_runtime);
	cache.code = code;
	set_destination(site, (uint64_t)link);
	return link;
}

void cache_end_unit(struct unit *unit)
{
	ASSERT(code_address() - unit->code < UNIT_ROOM);
	unit->mark_count = (uint16_t)(cache.mark_count - unit->first_mark);
	unit->entry_count = (uint16_t)(cache.entry_count - unit->first_entry);
	unit->next = *page_bucket(unit->start);
	*page_bucket(unit->start) = cache.unit_count;
	atomic_store_explicit(&cache.unit_count, cache.unit_count + 1, memory_order_release);
	for (uint32_t i = unit->first_entry; i < cache.entry_count; i++) {
		struct entry *entry = &cache.entries[i];
		_Atomic uint32_t *bucket = entry_bucket(entry->address);

		atomic_store_explicit(&entry->next, *bucket, memory_order_relaxed);
		atomic_store_explicit(bucket, i, memory_order_release);
		if (entry->arrival >= BY_INDIRECT_JUMP)
			*table_bucket(entry) = entry->code;
	}
}

void cache_connect(struct link *link, struct entry *entry)
{
	/* Another thread may have come through the same link first. */
	if (destination((uint8_t *)(uint64_t)link->site) != (uint64_t)link)
		return;
	link->next = entry->links;
	entry->links = (uint32_t)(link - cache.links);
	set_destination((uint8_t *)(uint64_t)link->site, entry->code);
}

static void remove_entry(uint32_t index)
{
	const struct entry *entry = &cache.entries[index];
	_Atomic uint32_t *next = entry_bucket(entry->address);

	while (*next != index)
		next = &cache.entries[*next].next;
	*next = entry->next;
	for (uint32_t i = entry->links; i; i = cache.links[i].next)
		set_destination((uint8_t *)(uint64_t)cache.links[i].site,
		                (uint64_t)&cache.links[i]);
}

/* A thread that is in the unit leaves it soon, since every loop goes through a link. */
void cache_kill(struct unit *unit)
{
	if (unit->is_dead)
		return;
	unit->is_dead = true;
	for (uint32_t i = 0; i < unit->entry_count; i++)
		remove_entry(unit->first_entry + i);

	const struct entry *first = &cache.entries[unit->first_entry];
	bool is_listed = unit->entry_count && first->arrival >= BY_INDIRECT_JUMP &&
	                 *table_bucket(first) == first->code;

	for (uint32_t i = 0; i < unit->mark_count; i++) {
		const struct mark *mark = &cache.marks[unit->first_mark + i];

		if (!mark->follows_check)
			continue;

		const uint64_t otherwise =
			disable_check((uint8_t *)(uint64_t)unit->code + mark->code);

		if (is_listed)
			*table_bucket(first) = (uint32_t)otherwise;
		is_listed = false;
	}
}

void cache_invalidate(uint64_t start, uint64_t end)
{
	const uint64_t first = page_start(start - MIN(start, LONGEST_UNIT));
	const uint64_t last = MIN(end, first + (uint64_t)PAGE_BUCKETS * PAGE_BYTES);

	for (uint64_t page = first; page < last; page += PAGE_BYTES)
		for (uint32_t *next = page_bucket(page); *next;) {
			struct unit *unit = &cache.units[*next];

			if (unit->start < end && unit->start + unit->size > start)
				cache_kill(unit);
			if (unit->is_dead)
				*next = unit->next;
			else
				next = &unit->next;
		}
}
