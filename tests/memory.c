#include <stdlib.h>

#include "base/arena.h"

void out_of_memory(void)
{
	abort();
}
