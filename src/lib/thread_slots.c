/* Allocates thread slots without locks, among processes that may die at any time. */
#include "lib/thread_slots.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A slot holds one of these values, or its owner's process_id, perhaps with EXITING set. */
enum { NEVER_USED, FREE, REPORTED };
enum { PID_SHIFT = 2, NAMESPACE_SHIFT = 32, MAX_LIVENESS_CHECKS = 64 };
#define EXITING (1ULL << 31)

process_id process_id_self(void)
{
	struct stat namespace = {0};

	stat("/proc/self/ns/pid", &namespace);
	return (uint64_t) namespace.st_ino << NAMESPACE_SHIFT | (uint64_t)getpid() << PID_SHIFT;
}

bool process_is_gone(process_id owner, process_id self)
{
	const pid_t pid = (pid_t)((owner & (EXITING - 1)) >> PID_SHIFT);
	siginfo_t zombie = {0};

	if (!pid || owner == self || owner >> NAMESPACE_SHIFT != self >> NAMESPACE_SHIFT)
		return false;
	if (kill(pid, 0))
		return errno == ESRCH;
	return !waitid(P_PID, (id_t)pid, &zombie, WEXITED | WNOHANG | WNOWAIT) && zombie.si_pid;
}

static size_t slots_in_use(const struct region_shm *shm)
{
	const size_t count = shm->memory->slot_count;

	return MIN(count, SHM_SLOTS);
}

static bool replace(const struct region_shm *shm, size_t slot, uint64_t old, uint64_t new)
{
	return atomic_compare_exchange_strong(&shm->memory->slots[slot], &old, new);
}

/* Takes a slot that is free or a dead process's. `tries` limits the slow checks for death. */
static bool take_over(const struct region_shm *shm, size_t slot, process_id self, size_t *tries)
{
	const process_id owner = shm->memory->slots[slot];

	if (owner != FREE) {
		if (owner == self || !*tries)
			return false;
		--*tries;
		if (!process_is_gone(owner, self))
			return false;
	}
	return replace(shm, slot, owner, self);
}

size_t slot_take(const struct region_shm *shm, process_id self)
{
	struct shm_contents *memory = shm->memory;
	const size_t count = slots_in_use(shm);
	size_t tries = MAX_LIVENESS_CHECKS;

	/* Try the lowest first, so that successive threads reuse the same slot. */
	for (size_t slot = 0; slot < count; slot++)
		if (take_over(shm, slot, self, &tries))
			return slot;
	/* If that used up its checks, check a few more slots, round robin. */
	for (size_t i = 0; !tries && i < MAX_LIVENESS_CHECKS; i++) {
		const size_t slot = memory->next_to_check++ % count;

		if (take_over(shm, slot, self, &(size_t){1}))
			return slot;
	}

	const size_t slot = count < SHM_SLOTS ? memory->slot_count++ : NO_INDEX;

	return slot < SHM_SLOTS && replace(shm, slot, NEVER_USED, self) ? slot : NO_INDEX;
}

void slot_give_back(const struct region_shm *shm, size_t slot, process_id self)
{
	replace(shm, slot, self, FREE);
}

static void replace_all(const struct region_shm *shm, uint64_t old, uint64_t new)
{
	for (size_t slot = 0; slot < slots_in_use(shm); slot++)
		replace(shm, slot, old, new);
}

void slots_give_back(const struct region_shm *shm, process_id self)
{
	replace_all(shm, self, FREE);
}

void slots_leave(const struct region_shm *shm, process_id self)
{
	replace_all(shm, self, self | EXITING);
}

size_t slots_claim(const struct region_shm *shm, process_id self, bool taken[SHM_SLOTS])
{
	size_t running = 0;

	for (size_t slot = 0; slot < slots_in_use(shm); slot++) {
		const process_id owner = shm->memory->slots[slot];

		if (owner == FREE || owner & EXITING || process_is_gone(owner, self))
			taken[slot] = replace(shm, slot, owner, REPORTED);
		else
			running += owner > REPORTED;
	}
	return running;
}
