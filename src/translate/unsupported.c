/* Takes the place of launch.c and the runtime on other processors than x86-64. */
#include "base/error.h"
#include "translate/host.h"

int write_runtime(int fd, enum cpu_level level)
{
	(void)fd, (void)level;
	return FAIL(ENOTSUP, "--instrument works only on x86-64");
}

void translator_exec(int descriptor, char *const *arguments, char *const *environment)
{
	(void)descriptor, (void)arguments, (void)environment;
	errno = ENOTSUP;
}
