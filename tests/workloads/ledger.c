/*
 * A program with known lines, callers and locks, for the views of a profile.
 *
 *   ledger work N  `audit` calls `digest` for 3N rounds, and `post` for N; `digest` inlines `mix`
 *   ledger lock N  a thread works, and then waits in `reserve` for a lock that is held for 0.3 s;
 *                  three others sleep in `stand_by`
 *   ledger new N   works, and then spends 8N rounds in `reconcile`
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT static __attribute__((noinline, disable_tail_calls))
#else
#define KEPT static __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t worked;
static volatile uint64_t sink;
static long rounds;

static inline __attribute__((always_inline)) uint64_t mix(long count)
{
	uint64_t x = sink;

	/* clang-format off */
	while (count--) x = x * x + 0x9e3779b9; /* the hot line */
	/* clang-format on */
	return x;
}

KEPT void digest(long count)
{
	sink = mix(count); /* the call of mix */
}

KEPT void audit(void)
{
	digest(3 * rounds); /* the larger call */
}

KEPT void post(void)
{
	digest(rounds);
}

KEPT void reconcile(void)
{
	sink = mix(8 * rounds) + 1;
}

KEPT void *reserve(void *unused)
{
	post();
	pthread_barrier_wait(&worked);
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	return unused;
}

KEPT void *stand_by(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3)
		return 2;
	rounds = strtol(argv[2], NULL, 10);
	if (strcmp(argv[1], "lock")) {
		audit();
		post();
		if (!strcmp(argv[1], "new"))
			reconcile();
		return 0;
	}
	pthread_barrier_init(&worked, NULL, 2);
	pthread_mutex_lock(&lock);
	for (int i = 0; i < 4; i++)
		if (pthread_create(&thread, NULL, i < 3 ? stand_by : reserve, NULL))
			return 1;
	audit();
	pthread_barrier_wait(&worked);
	usleep(300000);
	pthread_mutex_unlock(&lock);
	return pthread_join(thread, NULL);
}
