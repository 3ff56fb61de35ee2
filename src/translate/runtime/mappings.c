#include "translate/runtime/mappings.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include "base/search.h"
#include "translate/exec.h"
#include "translate/runtime/code/cache.h"
#include "translate/runtime/code_writes.h"
#include "translate/runtime/counting/functions.h"
#include "translate/runtime/counting/paths.h"
#include "translate/runtime/support.h"

enum {
	MOST_RANGES = 1 << 17,
	STACK_GAP = 127 << 20, /* the kernel maps nothing this close below the first stack */
};

/* Sorted ranges, none of which touch. */
struct address_set {
	size_t count;
	struct range ranges[MOST_RANGES];
};

static struct address_set executable, writable_code;
/* It also has the private mappings of files that the process writes to. */
static struct address_set shared_memory;

struct range interpreter;

/* The index of the first range that ends after the address. */
static size_t first_after(const struct address_set *set, uint64_t address)
{
	return COUNT_LEADING(i, set->count, set->ranges[i].end <= address);
}

static bool overlaps(const struct address_set *set, uint64_t start, uint64_t end)
{
	const size_t i = first_after(set, start);

	return i < set->count && set->ranges[i].start < end;
}

/* Puts the addresses into the set, or takes them out. */
static void assign(struct address_set *set, uint64_t start, uint64_t end, bool is_member)
{
	if (start >= end || (!is_member && !overlaps(set, start, end)))
		return;

	const size_t first = first_after(set, start ? start - 1 : 0);
	size_t last = first, count = 0;
	struct range whole = {start, end}, pieces[2];

	for (; last < set->count && set->ranges[last].start <= end; last++)
		whole = (struct range){MIN(whole.start, set->ranges[last].start),
		                       MAX(whole.end, set->ranges[last].end)};
	if (is_member)
		pieces[count++] = whole;
	if (!is_member && whole.start < start)
		pieces[count++] = (struct range){whole.start, start};
	if (!is_member && whole.end > end)
		pieces[count++] = (struct range){end, whole.end};
	if (set->count == MOST_RANGES)
		fail("the command has too many executable or shared mappings for the translator");
	memmove(set->ranges + first + count, set->ranges + last,
	        (set->count - last) * sizeof whole);
	memcpy(set->ranges + first, pieces, count * sizeof whole);
	set->count += first + count - last;
}

struct code_range code_at(uint64_t address)
{
	const struct range *range = &executable.ranges[first_after(&executable, address)];

	if (!overlaps(&executable, address, address + 1))
		return (struct code_range){0};
	return (struct code_range){range->end, overlaps(&writable_code, address,
	                                                MIN(range->end, address + LONGEST_UNIT))};
}

void drop_translations(uint64_t start, uint64_t end)
{
	for (size_t i = first_after(&executable, start);
	     i < executable.count && executable.ranges[i].start < end; i++)
		cache_invalidate(MAX(start, executable.ranges[i].start),
		                 MIN(end, executable.ranges[i].end));
}

void mappings_protect(uint64_t start, uint64_t end, long protection)
{
	const bool is_code = protection & PROT_EXEC;

	if (protection & PROT_GROWSDOWN)
		start = end - STACK_GAP;
	drop_translations(start, end);
	assign(&executable, start, end, is_code);
	assign(&writable_code, start, end,
	       is_code && (protection & PROT_WRITE || overlaps(&shared_memory, start, end)));
}

static void replace(uint64_t start, uint64_t size, long protection, bool is_shared)
{
	if (protection & PROT_EXEC || overlaps(&executable, start, start + size))
		paths_forget_mappings();
	functions_forget_hooks(start, start + size);
	assign(&shared_memory, start, page_end(start + size), is_shared);
	mappings_protect(start, page_end(start + size), protection);
}

void mappings_mark_shared(struct range range)
{
	drop_translations(range.start, range.end);
	assign(&shared_memory, range.start, range.end, true);
	assign(&writable_code, range.start, range.end, true);
}

long map_low(uint64_t size, long protection, long flags, long fd, long offset)
{
	const long address = SYSTEM_CALL(mmap, 0, size, protection, flags | MAP_32BIT, fd, offset);

	return address == -ENOMEM ? SYSTEM_CALL(mmap, 0, size, protection, flags, fd, offset)
	                          : address;
}

/* With protection keys, PROT_EXEC alone would keep the translator from reading the code. */
static long readable(long protection)
{
	return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

static long map(uint64_t pc, const long *a)
{
	const uint64_t start = (uint64_t)a[0], size = (uint64_t)a[1];
	const long protection = readable(a[2]), flags = a[3];
	const bool is_library = range_has(interpreter, pc) && !start &&
	                        (!(flags & MAP_ANONYMOUS) || protection == PROT_NONE);

	if (flags & MAP_FIXED && start < RESERVED_END && start + size > RESERVED_START)
		fail_at("the command maps memory over the translator's", pc);

	const long address =
		is_library ? map_low(size, protection, flags, a[4], a[5])
			   : SYSTEM_CALL(mmap, start, size, protection, flags, a[4], a[5]);

	if (is_error(address))
		return address;
	replace((uint64_t)address, size, protection & (PROT_EXEC | PROT_WRITE), flags & MAP_SHARED);
	if (flags & MAP_ANONYMOUS)
		return address;
	follow_file_mapping((int)a[4], protection, flags & MAP_SHARED);
	if (protection & PROT_EXEC)
		has_new_code = true;
	return address;
}

static void follow_mremap(const long *a, uint64_t address)
{
	const uint64_t old = (uint64_t)a[0];
	const bool is_shared = overlaps(&shared_memory, old, old + 1);
	const long protection = (overlaps(&executable, old, old + 1) ? PROT_EXEC : 0) |
	                        (overlaps(&writable_code, old, old + 1) ? PROT_WRITE : 0);

	replace(old, (uint64_t)a[1], PROT_NONE, false);
	replace(address, (uint64_t)a[2], protection, is_shared);
}

static void follow(long number, const long *a, uint64_t result)
{
	const uint64_t start = (uint64_t)a[0], end = page_end(start + (uint64_t)a[1]);
	struct shmid_ds segment = {0};

	switch (number) {
	case SYS_munmap:
		replace(start, end - start, PROT_NONE, false);
		break;
	case SYS_mremap:
		follow_mremap(a, result);
		break;
	case SYS_madvise:
		drop_translations(start, end);
		break;
	case SYS_shmat:
		SYSTEM_CALL(shmctl, a[0], IPC_STAT, &segment);
		replace(result, segment.shm_segsz, a[2] & SHM_EXEC ? PROT_EXEC : PROT_NONE, true);
		break;
	default:
		mappings_protect(start, end, a[2]);
	}
}

long mappings_syscall(uint64_t pc, long number, long *a)
{
	long result;

	if (number == SYS_mprotect || number == SYS_pkey_mprotect)
		a[2] = readable(a[2]);
	/* The lock is held over the call, so that no thread reads code while it is unmapped. */
	lock();
	if (number == SYS_mmap) {
		result = map(pc, a);
	} else {
		result = system_call(number, a[0], a[1], a[2], a[3], a[4], a[5]);
		if (!is_error(result))
			follow(number, a, (uint64_t)result);
	}
	unlock();
	return result;
}
