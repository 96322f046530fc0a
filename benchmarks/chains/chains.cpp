// The point operations that most of an action consists of, for benchmarks/neon.py to trace.
//
// Usage: chains BACKEND FIELD LANES
#include <algorithm>
#include <cstdlib>

#include "daemon/groupaction/backend.h"
#include "daemon/groupaction/curve.h"

/// The trace runs from its first call to its second.
extern "C" [[gnu::noinline]] void trace_mark() { asm volatile("" ::: "memory"); }

int main(int argc, char** argv) {
  using namespace csidh;
  if (argc != 4) return 2;
  const auto backend = std::ranges::find(backends(), argv[1], &Backend::name);
  const Field* field = find_field(argv[2]);
  const std::size_t lanes = std::atoi(argv[3]);
  if (backend == backends().end() || field == nullptr) return 2;

  groupaction::Workspace work(backend->on(lanes > 1 ? Path::batched : Path::single, *field, lanes), *field);
  const groupaction::Curve curve(work);
  decode(work, curve, {});
  const std::array points{groupaction::Point(work), groupaction::Point(work)};
  constexpr groupaction::SmallPrime kThree{.value = 3};
  for (int run = 0; run < 2; ++run) {  // The first run takes the memory.
    remove_prime(work, points, kThree, curve);
    remove_prime(work, std::span(points).first(1), kThree, curve);
    trace_mark();
  }
}
