/* The page's figures. They are drawn here, so that they show and print without any script. */
#pragma once

#include "report/printer.h"

/* Each prints nothing if the result has no data for it. */
void plot_timelines(struct printer *p);
void plot_histograms(struct printer *p);
