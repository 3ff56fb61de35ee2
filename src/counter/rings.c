#include "counter/rings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/perf.h"

enum {
	LARGEST_RING = 512 << 10,
	ALL_RINGS = 16 << 20,
	FREE_PER_CPU = 512 << 10, /* perf_event_mlock_kb's default, which anyone may lock */
};

struct ring {
	struct ring_use use;
	struct perf_event_mmap_page *page;
	size_t pages;
};

struct queued_record {
	uint64_t time_ns;
	size_t offset; /* of the record's header in rings.words */
	const struct ring *ring;
};

void rings_prepare(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

void rings_expect(struct rings *rings, size_t expected_rings)
{
	const size_t page = (size_t)getpagesize();
	struct rlimit lockable = {0};

	getrlimit(RLIMIT_MEMLOCK, &lockable);

	const size_t allowed = FREE_PER_CPU * (size_t)sysconf(_SC_NPROCESSORS_ONLN) +
	                       MIN(lockable.rlim_cur, ALL_RINGS);

	rings->pages = LARGEST_RING / page;
	while (rings->pages > 1 && (rings->pages + 1) * page * expected_rings > allowed / 2)
		rings->pages /= 2;
}

int rings_open(struct rings *rings, struct arena *arena, size_t expected_rings)
{
	*rings = (struct rings){.arena = arena};
	rings_expect(rings, expected_rings);
	rings->fd = epoll_create1(EPOLL_CLOEXEC);
	return rings->fd < 0 ? FAIL_ERRNO("cannot watch ring buffers") : 0;
}

int rings_add(struct rings *rings, const struct ring_use *use)
{
	/* Edge-triggered, since an event hangs up for good when its last thread exits. */
	struct epoll_event wake = {.events = EPOLLIN | EPOLLET};
	struct perf_event_mmap_page *page;

	while (perf_map(use->fd, rings->pages, &page) < 0) {
		if (rings->pages == 1)
			return FAIL(ENOMEM,
			            "cannot lock memory for ring buffer %zu: raise ulimit -l, or "
			            "count fewer events",
			            rings->ring_count + 1);
		rings->pages /= 2;
	}
	*ARENA_PUSH(rings->arena, rings->rings, rings->ring_count) =
		(struct ring){*use, page, rings->pages};
	if (epoll_ctl(rings->fd, EPOLL_CTL_ADD, use->fd, &wake))
		return FAIL_ERRNO("cannot watch a ring buffer");
	return 0;
}

/* Copies the ring's data to rings.words after the first `used` words. Returns the new length. */
static size_t copy_out(struct rings *rings, const struct ring *ring, size_t used)
{
	const size_t page = (size_t)getpagesize(), size = ring->pages * page;
	const char *data = (const char *)ring->page + page;
	const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	const size_t bytes = (size_t)(head - ring->page->data_tail);
	const size_t start = (size_t)(ring->page->data_tail % size);
	const size_t before_wrap = MIN(bytes, size - start);

	if (!bytes)
		return used;
	rings->words = arena_grow(rings->arena, rings->words, used + bytes / 8, 8);
	memcpy(rings->words + used, data + start, before_wrap);
	memcpy(rings->words + used + before_wrap / 8, data, bytes - before_wrap);
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
	return used + bytes / 8;
}

static struct perf_event_header header_of(const uint64_t *record)
{
	struct perf_event_header header;

	memcpy(&header, record, sizeof header);
	return header;
}

static int compare_entries(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

/* `record` begins with the header. */
static void dispatch(struct rings *rings, const struct ring_use *use, const uint64_t *record,
                     uint64_t time_ns)
{
	const uint32_t type = header_of(record).type;
	const uint64_t *words = record + 1;

	rings->overflowed |= type == PERF_RECORD_LOST;
	if (type == PERF_RECORD_LOST)
		rings->lost += words[1];
	else if (type == PERF_RECORD_THROTTLE)
		rings->throttled = true;
	else
		use->handler(use->context, use->tag, type, words, time_ns);
}

/* A sample's time follows its ids; any other record ends with it. */
static uint64_t time_of(const uint64_t *record)
{
	const struct perf_event_header header = header_of(record);

	return record[header.type == PERF_RECORD_SAMPLE ? 2 : header.size / 8 - 1];
}

/* Adds an entry for each record in the words [first, end), and returns how many there are then. */
static size_t list_entries(struct rings *rings, const struct ring *ring, size_t first, size_t end,
                           size_t count)
{
	const size_t room = ring->pages * (size_t)getpagesize() / 8 - (end - first);

	for (size_t offset = first, words; offset < end; offset += words) {
		words = header_of(rings->words + offset).size / 8;
		*ARENA_PUSH(rings->arena, rings->entries, count) =
			(struct queued_record){time_of(rings->words + offset), offset, ring};
		/* PERF_RECORD_LOST comes only with the next record, and there may be none. */
		if (room <= words)
			rings->overflowed = true;
	}
	return count;
}

static void take_wakeups(const struct rings *rings)
{
	struct epoll_event woken[64];

	while (epoll_wait(rings->fd, woken, LENGTH(woken), 0) == LENGTH(woken))
		continue;
}

void rings_drain(struct rings *rings)
{
	size_t used = 0, count = 0;

	take_wakeups(rings);
	for (size_t i = rings->ring_count; i--;) {
		const size_t first = used;

		used = copy_out(rings, &rings->rings[i], first);
		count = list_entries(rings, &rings->rings[i], first, used, count);
	}
	if (count)
		qsort(rings->entries, count, sizeof *rings->entries, compare_entries);
	for (size_t i = 0; i < count; i++)
		dispatch(rings, &rings->entries[i].ring->use,
		         rings->words + rings->entries[i].offset, rings->entries[i].time_ns);
}

/* Only a record that wraps round the end of the ring is copied. */
static void drain_in_place(struct rings *rings, const struct ring *ring)
{
	const size_t page = (size_t)getpagesize(), size = ring->pages * page;
	const uint64_t *data = (const uint64_t *)ring->page + page / 8;
	const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	const size_t room = size - (size_t)(head - ring->page->data_tail);

	for (uint64_t tail = ring->page->data_tail; tail < head;) {
		const size_t start = (size_t)(tail % size), before_wrap = size - start;
		const uint64_t *record = data + start / 8;
		const size_t bytes = header_of(record).size;

		if (bytes > before_wrap) {
			rings->words = arena_grow(rings->arena, rings->words, bytes / 8, 8);
			memcpy(rings->words, record, before_wrap);
			memcpy(rings->words + before_wrap / 8, data, bytes - before_wrap);
			record = rings->words;
		}
		rings->overflowed |= room <= bytes;
		dispatch(rings, &ring->use, record, time_of(record));
		tail += bytes;
		__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	}
}

void rings_drain_unsorted(struct rings *rings)
{
	take_wakeups(rings);
	for (size_t i = 0; i < rings->ring_count; i++)
		drain_in_place(rings, &rings->rings[i]);
}

void rings_close(struct rings *rings)
{
	for (size_t i = 0; i < rings->ring_count; i++)
		perf_unmap(rings->rings[i].page, rings->rings[i].pages);
	if (rings->fd >= 0)
		close(rings->fd);
}
