// How many cores this process can keep busy.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace csidh {

/// The tightest CPU quota on our cgroup and its ancestors, in cores, for version 1 or 2. None if there is no quota.
/// /proc and /sys are looked for under `root`.
std::optional<double> cpu_quota(const std::string& root = "");

/// The cores of our CPU affinity, or the quota rounded up if that is less.
std::size_t usable_cores();

}  // namespace csidh
