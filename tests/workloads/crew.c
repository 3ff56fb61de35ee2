/*
 * usage: crew [wait] PAGES...
 * Thread k, named crew-k, touches the k-th number of pages. With `wait`, the odd threads start at
 * once and the program says "ready"; the work, and the other threads, wait for a line of input.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "work.h"

struct hand {
	pthread_t thread;
	size_t number, pages;
};

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

static void *work(void *argument)
{
	const struct hand *hand = argument;
	char name[32];

	snprintf(name, sizeof name, "crew-%zu", hand->number);
	prctl(PR_SET_NAME, name);
	pthread_rwlock_rdlock(&gate);
	touch_pages(hand->pages);
	return NULL;
}

static void start_every_other(struct hand *hands, size_t first, size_t count)
{
	for (size_t i = first; i < count; i += 2)
		if (pthread_create(&hands[i].thread, NULL, work, &hands[i]))
			errx(1, "cannot start a thread");
}

int main(int argc, char **argv)
{
	const int waits = argc > 1 && !strcmp(argv[1], "wait");
	const size_t count = (size_t)(argc - 1 - waits);
	struct hand *hands = calloc(count + 1, sizeof *hands);

	for (size_t i = 0; i < count; i++)
		hands[i] =
			(struct hand){.number = i + 1,
		                      .pages = number_argument(argc, argv, (int)i + 1 + waits, 0)};
	pthread_rwlock_wrlock(&gate);
	start_every_other(hands, 0, count);
	if (waits) {
		puts("ready");
		fflush(stdout);
		getchar();
	}
	start_every_other(hands, 1, count);
	pthread_rwlock_unlock(&gate);
	for (size_t i = 0; i < count; i++)
		pthread_join(hands[i].thread, NULL);
	free(hands);
	return 0;
}
