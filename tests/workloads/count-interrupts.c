/* Says "ready", waits for SIGINT, gives a second one time to come, and says how many came. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t interrupts;

static void on_interrupt(int number)
{
	(void)number;
	interrupts++;
}

int main(void)
{
	signal(SIGINT, on_interrupt);
	puts("ready");
	fflush(stdout);
	for (int i = 0; i < 2000 && !interrupts; i++)
		usleep(10000);
	usleep(200000);
	printf("\ninterrupts: %d\n", interrupts);
	return 0;
}
