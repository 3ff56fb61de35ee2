/* The Makefile reads the version from here too. */
#pragma once

#define PCOUNT_VERSION "2.0.0"
