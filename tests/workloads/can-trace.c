/* Succeeds if a process may trace its own child here. */
#include <signal.h>
#include <sys/ptrace.h>
#include <unistd.h>

int main(void)
{
	const pid_t child = fork();

	if (child <= 0)
		return child || pause();

	const long outcome = ptrace(PTRACE_SEIZE, child, NULL, NULL);

	kill(child, SIGKILL);
	return outcome != 0;
}
