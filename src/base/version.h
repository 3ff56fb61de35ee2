#pragma once

#define PCOUNT_VERSION "1.0.0"
