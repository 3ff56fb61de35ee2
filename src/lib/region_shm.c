#include "lib/region_shm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "base/error.h"
#include "base/names.h"
#include "base/version.h"
#include "sys/clock.h"

/* Only the pages that are used take memory. */
enum { SHM_BYTES = 256 << 20, CACHE_LINE = 64 };

static int attach(int id, struct region_shm *shm)
{
	void *memory = shmat(id, NULL, 0);

	if (memory == (void *)-1)
		return FAIL_ERRNO("cannot map the %d MiB of shared memory for regions%s",
		                  SHM_BYTES >> 20, errno == ENOMEM ? " (see ulimit -v)" : "");
	shm->memory = memory;
	return 0;
}

static void adopt_settings(struct region_shm *shm)
{
	const struct shm_settings settings = shm->memory->settings;
	const size_t bytes =
		sizeof(struct region_record) + 2 * reading_words(&settings) * sizeof(uint64_t) +
		(settings.scales_calls ? settings.columns * sizeof(struct call_stats) : 0);

	shm->settings = settings;
	shm->record_bytes = (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
	shm->capacity = (SHM_BYTES - sizeof *shm->memory) / shm->record_bytes;
	madvise(shm->memory, SHM_BYTES, MADV_DONTDUMP);
}

static int make_memory(struct region_shm *shm, struct arena *arena)
{
	const int id = shmget(IPC_PRIVATE, SHM_BYTES, SHM_NORESERVE | 0600);

	if (id < 0)
		return FAIL_ERRNO("cannot make %d MiB of System V shared memory for regions",
		                  SHM_BYTES >> 20);

	const int attached = attach(id, shm);

	shmctl(id, IPC_RMID, NULL);
	TRY(attached);
	shm->memory->token = monotonic_ns();
	strcpy(shm->memory->version, PCOUNT_VERSION);
	shm->address = arena_format(arena, "%d:%" PRIu64, id, shm->memory->token);
	return 0;
}

int shm_create(struct arena *arena, const struct schedule *schedule, struct region_options options,
               struct region_shm *shm)
{
	if (schedule->size > SHM_SCHEDULE_BYTES)
		return FAIL(E2BIG, "too many events for regions");
	TRY(counters_open(schedule, &this_thread_only, &shm->model));
	shm->scaler = scaler_make(arena, &shm->model, NULL);
	TRY(make_memory(shm, arena));
	shm->memory->settings =
		(struct shm_settings){reading_counts(&shm->model), schedule->event_count, options,
	                              options.statistics || schedule->multiplexed};
	adopt_settings(shm);
	memcpy(shm->memory->schedule, schedule, schedule->size);
	return 0;
}

static int check_version(struct shm_contents *memory, uint64_t token)
{
	if (memory->token != token)
		return FAIL(ESTALE, "the shared memory for regions is gone");
	if (!strncmp(memory->version, PCOUNT_VERSION, VERSION_BYTES))
		return 0;
	strcpy(memory->other_version, PCOUNT_VERSION);
	return FAIL(EPROTO, "pcount is of another version");
}

int shm_join(const char *address, struct region_shm *shm)
{
	char *rest;
	const long id = strtol(address, &rest, 10);

	if (rest == address || *rest != ':')
		return FAIL(EINVAL, MARKERS_VARIABLE " was not set by pcount");
	TRY(attach((int)id, shm));

	const int outcome = check_version(shm->memory, strtoull(rest + 1, NULL, 10));

	if (outcome < 0)
		shm_close(shm);
	else
		adopt_settings(shm);
	return outcome;
}

void shm_close(struct region_shm *shm)
{
	if (shm->memory)
		shmdt(shm->memory);
	shm->memory = NULL;
	counters_close(&shm->model);
}

void shm_save_error(const struct region_shm *shm)
{
	if (!atomic_exchange(&shm->memory->has_error, true))
		snprintf(shm->memory->error, SHM_TEXT_BYTES, "%.*s", SHM_TEXT_BYTES - 1,
		         error_message());
}

struct region_record *shm_record(const struct region_shm *shm, const struct region_record *wanted)
{
	struct shm_contents *memory = shm->memory;
	_Atomic uint32_t *bucket =
		&memory->buckets[(name_hash(wanted->name) + wanted->owner * 7919ULL) % SHM_BUCKETS];
	struct region_record *record;

	for (uint32_t number = *bucket; number; number = record->next) {
		record = shm_record_at(shm, number - 1);
		if (record->owner == wanted->owner && !strcmp(record->name, wanted->name))
			return record;
	}
	if (memory->record_count >= shm->capacity)
		return NULL;

	const uint32_t number = ++memory->record_count;

	if (number > shm->capacity)
		return NULL;
	record = memcpy(shm_record_at(shm, number - 1), wanted, sizeof *wanted);
	record->seq = 2;
	while (!atomic_compare_exchange_weak(bucket, &record->next, number))
		continue;
	return record;
}
