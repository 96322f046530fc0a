#include "daemon/groupaction/fastest.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "daemon/groupaction/curve.h"

namespace csidh {
namespace {

constexpr double kClearlyFaster = 0.9;

struct Winner {
  const Backend* backend = nullptr;
  double seconds = 0;
};

Winner fastest_on(Path path, std::span<const Backend> candidates, const Field& field, const Timer& time) {
  Winner winner;
  std::set<const fp::Arithmetic*> timed;  // Backends share their single path.
  for (const Backend& candidate : candidates) {
    if (!candidate.supported || (path == Path::batched && !candidate.batched)) continue;
    const fp::Arithmetic& arithmetic = candidate.on(path, field);
    if (!timed.insert(&arithmetic).second) continue;
    const double seconds = time(arithmetic, field);
    if (winner.backend == nullptr || seconds < kClearlyFaster * winner.seconds) winner = {&candidate, seconds};
  }
  return winner;
}

}  // namespace

// The fastest of many short runs, since noise only ever adds, and wide vector units take a while to wake.
double time_point_addition(const fp::Arithmetic& arithmetic, const Field& field) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kLeastTime(300);
  constexpr int kLeastRuns = 4, kMostRuns = 1000, kAdditionsInRun = 4;

  groupaction::Workspace work(arithmetic, field);
  const groupaction::Point point(work), difference(work);
  const groupaction::Split halves(work), other(work.scale(), work.scale());
  for (const fp::Element element : {point.x, point.z, difference.x, difference.z})
    arithmetic.copy(element, work.scale());

  Clock::duration fastest = Clock::duration::max();
  const Clock::time_point end = Clock::now() + kLeastTime;
  for (int run = 0; run < kLeastRuns || (run < kMostRuns && Clock::now() < end); ++run) {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < kAdditionsInRun; ++i) {
      split(work, halves, point);
      add_points(work, point, halves, other, difference);
    }
    fastest = std::min(fastest, Clock::now() - start);
  }
  return std::chrono::duration<double>(fastest).count() / kAdditionsInRun;
}

Backend fastest_of(std::span<const Backend> candidates, const Field& field, const Timer& time) {
  const Winner single = fastest_on(Path::single, candidates, field, time);
  const Winner batched = fastest_on(Path::batched, candidates, field, time);
  if (batched.backend == nullptr) return *single.backend;

  Backend fastest = *batched.backend;
  fastest.single = single.backend->single;
  // A clock that is too coarse gives zero.
  if (single.seconds > 0 && batched.seconds > 0) {
    const double singles_in_batch = std::clamp<double>(batched.seconds / single.seconds, 1, kLanes);
    fastest.fewest_batched_jobs = static_cast<std::size_t>(singles_in_batch) + 1;
  }
  return fastest;
}

}  // namespace csidh
