// The backends that tests can force: those that ship, `plain` without assembly, and `emulated` in place of IFMA.
// Each also computes in the field of tests/support/primes.h.
#pragma once

#include "daemon/groupaction/backend.h"

namespace csidh::test {

/// The exit status that ctest and the scripts report as a skip.
inline constexpr int kSkipped = 77;

/// Those that are served, and then those that only tests have.
std::vector<std::reference_wrapper<const Field>> all_fields();
std::vector<std::reference_wrapper<const Suite>> all_suites();

/// Those whose actions a test can afford: up to 2,048 bits, or with CSIDH_TEST_LARGE set, the larger ones instead.
std::vector<std::reference_wrapper<const Suite>> affordable(std::vector<std::reference_wrapper<const Suite>> suites);

const Suite& suite_named(std::string_view name);

/// The last suite of each field.
std::vector<std::reference_wrapper<const Suite>> a_suite_of_each_field();

Backend backend_named(std::string_view name);

/// The one that CSIDH_TEST_BACKEND names, or else the fastest. Skips the program if the processor lacks it.
const Backend& backend_under_test();

/// Its own: the single path that `avx512f` borrows from `avx2` is tested there.
std::vector<Path> paths_of(const Backend& backend);

/// The lanes of each arithmetic on those paths, and the path that it serves.
std::vector<std::size_t> widths_of(const Backend& backend);
inline Path path_of(std::size_t lanes) { return lanes > 1 ? Path::batched : Path::single; }

}  // namespace csidh::test
