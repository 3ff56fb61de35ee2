/* The Makefile reads the version from here too. */
#pragma once

#define PCOUNT_VERSION "1.0.0"
