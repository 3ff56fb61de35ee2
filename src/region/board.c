#include "region/board.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "base/error.h"
#include "base/names.h"
#include "base/version.h"
#include "region/own.h"
#include "sys/clock.h"

/* Only the pages that are used take memory. */
enum { BOARD_BYTES = 256 << 20, CACHE_LINE = 64 };

static int attach(int id, struct board *board)
{
	void *memory = shmat(id, NULL, 0);

	if (memory == (void *)-1)
		return FAIL_ERRNO("cannot map the %d MiB of shared memory for regions%s",
		                  BOARD_BYTES >> 20, errno == ENOMEM ? " (see ulimit -v)" : "");
	board->memory = memory;
	return 0;
}

static void adopt_terms(struct board *board)
{
	const struct board_terms terms = board->memory->terms;
	const size_t bytes = sizeof(struct account) + 2 * reading_words(&terms) * sizeof(uint64_t) +
	                     (terms.statistics ? terms.columns * sizeof(struct stats) : 0);

	board->terms = terms;
	board->account_bytes = (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
	board->capacity = (BOARD_BYTES - sizeof *board->memory) / board->account_bytes;
	madvise(board->memory, BOARD_BYTES, MADV_DONTDUMP);
}

static int make_memory(struct board *board, struct arena *arena)
{
	const int id = shmget(IPC_PRIVATE, BOARD_BYTES, SHM_NORESERVE | 0600);

	if (id < 0)
		return FAIL_ERRNO("cannot make %d MiB of System V shared memory for regions",
		                  BOARD_BYTES >> 20);

	const int attached = attach(id, board);

	shmctl(id, IPC_RMID, NULL);
	TRY(attached);
	board->memory->token = monotonic_ns();
	strcpy(board->memory->version, PCOUNT_VERSION);
	board->address = arena_format(arena, "%d:%" PRIu64, id, board->memory->token);
	return 0;
}

static size_t *locate_groups(struct arena *arena, const struct counters *model)
{
	size_t *group_at = ARENA_NEW(arena, size_t, model->words);

	for (size_t i = 0; i < model->group_count; i++)
		for (size_t word = 0; word < model->groups[i].words; word++)
			group_at[model->groups[i].offset + word] = model->groups[i].offset;
	return group_at;
}

int board_create(struct arena *arena, const struct plan *plan, bool statistics, bool per_thread,
                 struct counters *model, struct board *board)
{
	const size_t columns = plan->selection->event_count;

	board->plan = *plan;
	board->plan.access = arena_copy(arena, plan->access, columns, sizeof *plan->access);

	const uint64_t user_read_bits = own_counters_prepare(&board->plan);

	TRY(own_counters_open(&board->plan, user_read_bits, model));
	board->meter = meter_make(arena, model, NULL);
	board->group_at = locate_groups(arena, model);
	TRY(make_memory(board, arena));
	board->memory->terms =
		(struct board_terms){model->words, columns, user_read_bits, statistics, per_thread};
	adopt_terms(board);
	return parcel_pack(&board->plan, &board->memory->plan);
}

static int check_label(struct board_memory *memory, uint64_t token)
{
	if (memory->token != token)
		return FAIL(ESTALE, "the shared memory for regions is gone");
	if (!strncmp(memory->version, PCOUNT_VERSION, VERSION_BYTES))
		return 0;
	strcpy(memory->other_version, PCOUNT_VERSION);
	return FAIL(EPROTO, "pcount is of another version");
}

int board_join(const char *address, struct board *board)
{
	char *rest;
	const long id = strtol(address, &rest, 10);

	if (rest == address || *rest != ':')
		return FAIL(EINVAL, BOARD_VARIABLE " was not set by pcount");
	TRY(attach((int)id, board));

	const int outcome = check_label(board->memory, strtoull(rest + 1, NULL, 10));

	if (outcome < 0)
		board_close(board);
	else
		adopt_terms(board);
	return outcome;
}

void board_close(struct board *board)
{
	if (board->memory)
		shmdt(board->memory);
	board->memory = NULL;
}

void board_complain(const struct board *board)
{
	if (!atomic_exchange(&board->memory->troubled, true))
		snprintf(board->memory->trouble, BOARD_TEXT_BYTES, "%.*s", BOARD_TEXT_BYTES - 1,
		         error_message());
}

struct account *board_account(const struct board *board, const struct account *wanted)
{
	struct board_memory *memory = board->memory;
	_Atomic uint32_t *bucket =
		&memory->buckets[(name_hash(wanted->name) + wanted->owner * 7919ULL) %
	                         BOARD_BUCKETS];
	struct account *account;

	for (uint32_t number = *bucket; number; number = account->next) {
		account = board_account_at(board, number - 1);
		if (account->owner == wanted->owner && !strcmp(account->name, wanted->name))
			return account;
	}
	if (memory->account_count >= board->capacity)
		return NULL;

	const uint32_t number = ++memory->account_count;

	if (number > board->capacity)
		return NULL;
	account = memcpy(board_account_at(board, number - 1), wanted, sizeof *wanted);
	account->edition = 2;
	while (!atomic_compare_exchange_weak(bucket, &account->next, number))
		continue;
	return account;
}
