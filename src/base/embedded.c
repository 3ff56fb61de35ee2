#include "base/embedded.h"

#include <string.h>

const char *embedded_text(const struct embedded_file *files, const char *path)
{
	while (files->path && strcmp(files->path, path))
		files++;
	return files->text;
}
