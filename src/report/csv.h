#pragma once

#include "report/printer.h"

/* Users' text as one field on one line, which no spreadsheet takes for a formula. */
void csv_put_text(struct printer *p, const char *separator, const char *text);
