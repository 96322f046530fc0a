// The machine that csidh-load runs on.
#pragma once

#include "tools/load/results.h"

namespace csidh::load {

Machine this_machine();

}  // namespace csidh::load
