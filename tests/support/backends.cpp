#include "tests/support/backends.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "lib/fp/portable.h"
#include "lib/fp_ifma/backends.h"

namespace csidh::test {

Backend backend_named(std::string_view name) {
  if (name == "twin") {
    return {"twin",
            "",
            true,
            fp::twin_single,
            {{2, fp::twin_2_lanes, 1.7}, {4, fp::twin_4_lanes, 2.5}, {8, fp::twin_8_lanes, 4.4}}};
  }
  if (name == "plain") return {"plain", "", true, fp::plain_words};
  const auto backend = std::ranges::find(backends(), name, &Backend::name);
  INVARIANT(backend != backends().end());
  return *backend;
}

const Backend& backend_under_test() {
  const char* name = std::getenv("CSIDH_TEST_BACKEND");
  static const Backend kBackend = backend_named(name != nullptr ? name : Engine::create()->backend());
  if (!kBackend.supported) {
    std::printf("skipped: this processor has no %s\n", std::string(kBackend.needs).c_str());
    std::exit(kSkipped);
  }
  return kBackend;
}

std::vector<Path> paths_of(const Backend& backend) {
  return backend.batches() ? std::vector{Path::single, Path::batched} : std::vector{Path::single};
}

std::vector<std::size_t> widths_of(const Backend& backend) { return Engine(backend).widths(fields().front()); }

}  // namespace csidh::test
