// What `csidhctl status` and `csidhctl keys` print.
#pragma once

#include <string>

#include "daemon/groupaction/engine.h"
#include "tools/csidhctl/held_keys.h"

namespace csidh::ctl {

// Each gives a "name: value" line for each fact.
std::string describe(const Engine& engine);
std::string describe(const sdk::DaemonStatus& status);

/// A line for each key.
std::string describe(const std::vector<ListedKey>& keys);

}  // namespace csidh::ctl
