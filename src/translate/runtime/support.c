#include "translate/runtime/support.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

#include "translate/runtime/proc_maps.h"
#include "translate/runtime/switch.h"

/* The compiler calls these, too. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

void *memmove(void *to, const void *from, size_t size)
{
	uint8_t *target = to;
	const uint8_t *source = from;

	if (target <= source || target >= source + size)
		return memcpy(to, from, size);
	while (size--)
		target[size] = source[size];
	return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
	void *next = to;

	__asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	void *next = to;

	__asm__ volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(byte) : "memory");
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	for (const uint8_t *x = a, *y = b; size--; x++, y++)
		if (*x != *y)
			return *x - *y;
	return 0;
}

size_t strlen(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

bool starts_with(const char *text, const char *prefix)
{
	return !memcmp(text, prefix, strlen(prefix));
}

bool copy_string(char *to, uint64_t from, size_t size)
{
	enum { STEP = 128 }; /* an aligned piece of this size lies within one page */

	for (size_t done = 0; done < size;) {
		const size_t end = MIN(size, done + STEP - (from + done) % STEP);

		if (!copy_safely(to + done, (const char *)from + done, end - done))
			return false;
		while (done < end)
			if (!to[done++])
				return true;
	}
	return false;
}

void *reserve_memory(size_t size)
{
	const long address = SYSTEM_CALL(mmap, 0, size, PROT_READ | PROT_WRITE,
	                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (is_error(address))
		fail("the translator is out of memory, or of addresses (ulimit -v)");
	return (void *)address;
}

uint64_t now_ns(void)
{
	struct timespec now = {0};

	SYSTEM_CALL(clock_gettime, CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

enum { UNLOCKED, LOCKED, CONTENDED };
static _Atomic uint32_t lock_state;

void lock(void)
{
	uint32_t expected = UNLOCKED;

	current_thread()->uses_lock = true;
	if (atomic_compare_exchange_strong(&lock_state, &expected, LOCKED))
		return;
	while (atomic_exchange(&lock_state, CONTENDED) != UNLOCKED)
		SYSTEM_CALL(futex, &lock_state, FUTEX_WAIT_PRIVATE, CONTENDED);
}

void unlock(void)
{
	if (atomic_exchange(&lock_state, UNLOCKED) == CONTENDED)
		SYSTEM_CALL(futex, &lock_state, FUTEX_WAKE_PRIVATE, 1);
	current_thread()->uses_lock = false;
}

void fail_at(const char *cause, uint64_t address)
{
	if (shared && !atomic_exchange(&shared->has_failed, true)) {
		struct message text = message_begin(shared->failure, sizeof shared->failure);
		static struct mapping mapping;

		message_append(&text, cause);
		if (address) {
			message_append(&text, " at ");
			if (find_mapping(address, &mapping) && *mapping.path) {
				message_append(&text, mapping.path);
				message_append(&text, "+");
				address += mapping.offset - mapping.range.start;
			}
			message_append(&text, "0x");
			message_append_number(&text, address, 16);
		}
	}

	const long process = SYSTEM_CALL(getpid);

	SYSTEM_CALL(kill, process, SIGKILL);
	/* The first process of a PID namespace ignores that. */
	for (;;)
		SYSTEM_CALL(exit_group, 128 + SIGKILL);
}

void fail(const char *cause)
{
	fail_at(cause, 0);
}
