// What `csidhctl status` prints: a "name: value" line for each fact.
#pragma once

#include <string>

#include "daemon/groupaction/engine.h"
#include "sdk/core/calls.h"

namespace csidh::ctl {

std::string describe(const Engine& engine);
std::string describe(const sdk::DaemonStatus& status);

}  // namespace csidh::ctl
