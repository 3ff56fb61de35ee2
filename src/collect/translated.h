/* --instrument: the translator as a source of counts. */
#pragma once

#include "collect/collector.h"
#include "translate/translator.h"

struct translated_options {
	struct translator_options translator;
	unsigned row_kinds; /* a bit for ROW_THREAD, and one for ROW_PROCESS */
};

/* Its `open` sets pass->translator. */
void translated_add(struct pass *pass, struct translated_options options);
/* These two read the translator, so they are added after it. */
int translated_functions_add(struct pass *pass, const struct strings *names,
                             struct region_options options);
void exact_profile_add(struct pass *pass);
