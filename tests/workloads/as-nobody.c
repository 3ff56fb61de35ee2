/* usage: as-nobody COMMAND... Gives up root, if it has it, and runs the command. */
#include <err.h>
#include <grp.h>
#include <unistd.h>

enum { NOBODY = 65534 };

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "no command");
	if (!getuid() && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)))
		err(2, "cannot become nobody");
	execvp(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
