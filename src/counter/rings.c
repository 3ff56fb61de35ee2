#include "counter/rings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/clock.h"
#include "sys/perf.h"

enum {
	LARGEST_RING = 512 << 10,
	ALL_RINGS = 16 << 20,
	FREE_PER_CPU = 512 << 10, /* perf_event_mlock_kb's default, which anyone may lock */
};

struct ring {
	struct ring_use use;
	struct perf_event_mmap_page *page;
	const uint64_t *data;
	size_t words;       /* a power of two */
	uint64_t full_head; /* its head when it was last seen full, or 0 */
};

struct queued_record {
	uint64_t time_ns;
	uint64_t position; /* of the record's header, in words since the ring began */
	const struct ring *ring;
};

void rings_prepare(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

size_t ring_size_for(size_t expected_rings)
{
	const size_t page = (size_t)getpagesize();
	struct rlimit lockable = {0};
	size_t bytes = LARGEST_RING;

	getrlimit(RLIMIT_MEMLOCK, &lockable);

	const size_t allowed = FREE_PER_CPU * (size_t)sysconf(_SC_NPROCESSORS_ONLN) +
	                       MIN(lockable.rlim_cur, ALL_RINGS);

	while (bytes > page && (bytes + page) * expected_rings > allowed / 2)
		bytes /= 2;
	return bytes;
}

int rings_open(struct rings *rings, struct arena *arena)
{
	*rings = (struct rings){.arena = arena, .fd = epoll_create1(EPOLL_CLOEXEC)};
	return rings->fd < 0 ? FAIL_ERRNO("cannot watch ring buffers") : 0;
}

int rings_add(struct rings *rings, const struct ring_use *use, size_t bytes)
{
	/* Edge-triggered, since an event hangs up for good when its last thread exits. */
	struct epoll_event wake = {.events = EPOLLIN | EPOLLET};
	const size_t page_size = (size_t)getpagesize(), pages = MAX(bytes / page_size, 1);
	struct perf_event_mmap_page *page;

	if (perf_map(use->fd, pages, &page) < 0)
		return FAIL(ENOMEM,
		            "cannot lock memory for ring buffer %zu: raise ulimit -l, or count "
		            "fewer events",
		            rings->ring_count + 1);
	*ARENA_PUSH(rings->arena, rings->rings, rings->ring_count) = (struct ring){
		*use, page, (const uint64_t *)page + page_size / 8, pages * page_size / 8, 0};
	if (epoll_ctl(rings->fd, EPOLL_CTL_ADD, use->fd, &wake))
		return FAIL_ERRNO("cannot watch a ring buffer");
	return 0;
}

static void unmap(const struct ring *ring)
{
	perf_unmap(ring->page, ring->words * 8 / (size_t)getpagesize());
}

void rings_remove(struct rings *rings, const void *owner)
{
	size_t kept = 0;

	for (size_t i = 0; i < rings->ring_count; i++)
		if (rings->rings[i].use.owner == owner)
			unmap(&rings->rings[i]);
		else
			rings->rings[kept++] = rings->rings[i];
	rings->ring_count = kept;
}

static const uint64_t *word_at(const struct ring *ring, uint64_t position)
{
	return &ring->data[position & (ring->words - 1)];
}

static struct perf_event_header header_at(const struct ring *ring, uint64_t position)
{
	struct perf_event_header header;

	memcpy(&header, word_at(ring, position), sizeof header);
	return header;
}

/* Adds an entry for each record up to that time, and returns how many there are then. */
static size_t list_entries(struct rings *rings, struct ring *ring, uint64_t until_ns, size_t count)
{
	const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) / 8;
	const uint64_t tail = ring->page->data_tail / 8, room = ring->words - (head - tail);
	uint64_t time_ns = 0;

	for (uint64_t at = tail, words; at < head; at += words) {
		const struct perf_event_header header = header_at(ring, at);

		words = header.size / 8;
		/* PERF_RECORD_LOST comes only with the next record, and there may be none. */
		if (room <= words) {
			ring->use.losses->overflowed = true;
			ring->full_head = head;
		}
		/*
		 * A sample's time follows its ids, and other records end with theirs, or with the
		 * id of their event. The maximum keeps the records of one ring in their order.
		 */
		time_ns = MAX(
			time_ns,
			*word_at(ring, at + (header.type == PERF_RECORD_SAMPLE ? 2 : words - 1)));
		if (time_ns > until_ns)
			break;
		*ARENA_PUSH(rings->arena, rings->entries, count) =
			(struct queued_record){time_ns, at, ring};
	}
	ring->use.losses->was_full |= head && head == ring->full_head;
	return count;
}

static int compare_entries(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->position, b->position);
}

/* Records are read in place. Only one that wraps round the end of its ring is copied. */
static const void *unwrap(struct rings *rings, const struct queued_record *entry, size_t words)
{
	const struct ring *ring = entry->ring;
	const uint64_t *start = word_at(ring, entry->position);
	const size_t before_wrap = (size_t)(ring->data + ring->words - start);

	if (words <= before_wrap)
		return start;
	rings->unwrapped = arena_grow(rings->arena, rings->unwrapped, words, 8);
	memcpy(rings->unwrapped, start, before_wrap * 8);
	memcpy(rings->unwrapped + before_wrap, ring->data, (words - before_wrap) * 8);
	return rings->unwrapped;
}

static void hand_over(struct rings *rings, const struct queued_record *entry,
                      record_handler *handler, void *context)
{
	const struct ring *ring = entry->ring;
	const size_t words = header_at(ring, entry->position).size / 8;
	struct record record = record_decode(unwrap(rings, entry, words));

	record.time_ns = entry->time_ns;
	record.owner = ring->use.owner;
	record.tag = ring->use.tag;
	if (record.type == PERF_RECORD_LOST) {
		ring->use.losses->lost += record.words[1];
		ring->use.losses->overflowed = true;
	} else {
		handler(context, &record);
	}
	__atomic_store_n(&ring->page->data_tail, (entry->position + words) * 8, __ATOMIC_RELEASE);
}

/* The wake-ups are taken before the time, so that a record which is left causes another one. */
void rings_drain(struct rings *rings, bool is_last, record_handler *handler, void *context)
{
	struct epoll_event woken[64];
	size_t count = 0;

	while (epoll_wait(rings->fd, woken, LENGTH(woken), 0) == LENGTH(woken))
		continue;

	const uint64_t until_ns = is_last ? UINT64_MAX : monotonic_ns();

	for (size_t i = 0; i < rings->ring_count; i++)
		rings->rings[i].use.losses->was_full = false;
	for (size_t i = 0; i < rings->ring_count; i++)
		count = list_entries(rings, &rings->rings[i], until_ns, count);
	if (count)
		qsort(rings->entries, count, sizeof *rings->entries, compare_entries);
	for (size_t i = 0; i < count; i++)
		hand_over(rings, &rings->entries[i], handler, context);
}

void rings_close(struct rings *rings)
{
	for (size_t i = 0; i < rings->ring_count; i++)
		unmap(&rings->rings[i]);
	if (rings->fd >= 0)
		close(rings->fd);
	*rings = (struct rings){.fd = -1};
}
