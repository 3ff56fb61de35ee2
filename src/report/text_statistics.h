#pragma once

#include "report/printer.h"

/* rabbit's blocks of -Stats 1 and 2, and the percentiles of -Stats 3. */
void text_statistics(struct printer *p);
