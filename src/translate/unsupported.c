/* Takes the place of the whole translator on other processors than x86-64. */
#include "translate/translator.h"

#include "base/error.h"

int translator_open(struct translator **translator, struct arena *arena,
                    const struct translator_options *options)
{
	(void)arena, (void)options;
	*translator = NULL;
	return FAIL(ENOTSUP, "--instrument works only on x86-64");
}

int translator_descriptor(const struct translator *translator)
{
	(void)translator;
	return -1;
}

void translator_exec(int descriptor, char *const *arguments, char *const *environment)
{
	(void)descriptor, (void)arguments, (void)environment;
	errno = ENOTSUP;
}

void translator_read(struct translator *translator, struct translator_counts *counts)
{
	(void)translator, (void)counts;
}

void translator_switch(struct translator *translator, bool on)
{
	(void)translator, (void)on;
}

size_t translator_tasks(struct translator *translator, struct translator_task **tasks)
{
	(void)translator, (void)tasks;
	return 0;
}

struct translator_outcome translator_outcome(struct translator *translator)
{
	(void)translator;
	return (struct translator_outcome){0};
}

void translator_close(struct translator *translator)
{
	(void)translator;
}
