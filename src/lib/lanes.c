#include "lib/lanes.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A lane holds one of these, or a holder: its pid namespace above its pid, perhaps with LEFT. */
enum { NEVER_USED, FREE, REPORTED };
enum { PID_SHIFT = 2, NAMESPACE_SHIFT = 32, SUSPECTS = 64 };
#define LEFT (1ULL << 31)

holder_id holder_self(void)
{
	struct stat namespace = {0};

	stat("/proc/self/ns/pid", &namespace);
	return (uint64_t) namespace.st_ino << NAMESPACE_SHIFT | (uint64_t)getpid() << PID_SHIFT;
}

bool holder_is_gone(holder_id holder, holder_id self)
{
	const pid_t pid = (pid_t)((holder & (LEFT - 1)) >> PID_SHIFT);
	siginfo_t zombie = {0};

	if (!pid || holder == self || holder >> NAMESPACE_SHIFT != self >> NAMESPACE_SHIFT)
		return false;
	if (kill(pid, 0))
		return errno == ESRCH;
	return !waitid(P_PID, (id_t)pid, &zombie, WEXITED | WNOHANG | WNOWAIT) && zombie.si_pid;
}

static size_t lanes_in_use(const struct board *board)
{
	const size_t count = board->memory->lane_count;

	return MIN(count, BOARD_LANES);
}

static bool replace(const struct board *board, size_t lane, uint64_t old, uint64_t new)
{
	return atomic_compare_exchange_strong(&board->memory->lanes[lane], &old, new);
}

/* A process that ends gives nothing back. Asking after one is slow, so only a few are tried. */
static bool take_over(const struct board *board, size_t lane, holder_id self, size_t *tries)
{
	const holder_id holder = board->memory->lanes[lane];

	if (holder != FREE) {
		if (holder == self || !*tries)
			return false;
		--*tries;
		if (!holder_is_gone(holder, self))
			return false;
	}
	return replace(board, lane, holder, self);
}

size_t lane_take(const struct board *board, holder_id self)
{
	struct board_memory *memory = board->memory;
	const size_t count = lanes_in_use(board);
	size_t tries = SUSPECTS;

	/* The lowest first, so that threads which follow each other get the same one. */
	for (size_t lane = 0; lane < count; lane++)
		if (take_over(board, lane, self, &tries))
			return lane;
	/* If that ran out of tries, a few of the others in turn. */
	for (size_t i = 0; !tries && i < SUSPECTS; i++) {
		const size_t lane = memory->next_suspect++ % count;

		if (take_over(board, lane, self, &(size_t){1}))
			return lane;
	}

	const size_t lane = count < BOARD_LANES ? memory->lane_count++ : NO_INDEX;

	return lane < BOARD_LANES && replace(board, lane, NEVER_USED, self) ? lane : NO_INDEX;
}

void lane_give_back(const struct board *board, size_t lane, holder_id self)
{
	replace(board, lane, self, FREE);
}

static void replace_all(const struct board *board, uint64_t old, uint64_t new)
{
	for (size_t lane = 0; lane < lanes_in_use(board); lane++)
		replace(board, lane, old, new);
}

void lanes_give_back(const struct board *board, holder_id self)
{
	replace_all(board, self, FREE);
}

void lanes_leave(const struct board *board, holder_id self)
{
	replace_all(board, self, self | LEFT);
}

size_t lanes_claim(const struct board *board, holder_id self, bool taken[BOARD_LANES])
{
	size_t running = 0;

	for (size_t lane = 0; lane < lanes_in_use(board); lane++) {
		const holder_id holder = board->memory->lanes[lane];

		if (holder == FREE || holder & LEFT || holder_is_gone(holder, self))
			taken[lane] = replace(board, lane, holder, REPORTED);
		else
			running += holder > REPORTED;
	}
	return running;
}
