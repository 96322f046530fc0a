// The backends that tests can force: those that ship, `plain` without assembly, and `twin` in place of IFMA.
#pragma once

#include "daemon/groupaction/backend.h"

namespace csidh::test {

/// The exit status that ctest and the scripts report as a skip.
inline constexpr int kSkipped = 77;

Backend backend_named(std::string_view name);

/// The one that CSIDH_TEST_BACKEND names, or else the fastest. Skips the program if the processor lacks it.
const Backend& backend_under_test();

std::vector<Path> paths_of(const Backend& backend);

/// The lanes of each arithmetic, and the path that it serves.
std::vector<std::size_t> widths_of(const Backend& backend);
inline Path path_of(std::size_t lanes) { return lanes > 1 ? Path::batched : Path::single; }

}  // namespace csidh::test
