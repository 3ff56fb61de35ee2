#pragma once

#include "translate/events.h"
