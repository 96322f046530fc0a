#include "daemon/groupaction/fastest.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "daemon/groupaction/curve.h"
#include "lib/base/made_once.h"

namespace csidh {
namespace {

/// The batched path names the backend, so noise must not decide it. A single path need only be faster: no order of
/// vectors and 64-bit words holds on every processor.
constexpr double margin_on(Path path) { return path == Path::batched ? 0.9 : 1; }

struct Winner {
  const Backend* backend = nullptr;
  double seconds = 0;
};

Winner fastest_on(Path path, std::span<const Backend> candidates, const Field& field, const Timer& time) {
  Winner winner;
  std::set<const fp::Arithmetic*> timed;  // Backends share their single path.
  for (const Backend& candidate : candidates) {
    if (!candidate.supported || (path == Path::batched && !candidate.batches())) continue;
    const fp::Arithmetic& arithmetic = candidate.on(path, field);
    if (!timed.insert(&arithmetic).second) continue;
    const double seconds = time(arithmetic, field);
    const auto wins = [&] { return winner.backend == nullptr || seconds < margin_on(path) * winner.seconds; };
    // One disturbed measurement must not cost the favourite its place for the life of the process.
    if (winner.backend != nullptr && wins()) {
      winner.seconds = std::min(winner.seconds, time(winner.backend->on(path, field), field));
    }
    if (wins()) winner = {&candidate, seconds};
  }
  return winner;
}

}  // namespace

// The fastest of many short runs, since noise only ever adds, and wide vector units take a while to wake.
double time_chains(const fp::Arithmetic& arithmetic, const Field& field) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kLeastTime(300);
  constexpr int kLeastRuns = 4, kMostRuns = 1000;

  groupaction::Workspace work(arithmetic, field);
  const groupaction::Curve curve(work);
  decode(work, curve, {});
  const std::array points{groupaction::Point(work), groupaction::Point(work)};
  for (const auto& [x, z] : points) {
    arithmetic.copy(x, curve.a);
    arithmetic.copy(z, work.scale());
  }
  constexpr groupaction::SmallPrime kThree{.value = 3};

  Clock::duration fastest = Clock::duration::max();
  // Time spent waiting for the processor does not count towards kLeastTime.
  for (int run = 0; run < kLeastRuns || (run < kMostRuns && run * fastest < kLeastTime); ++run) {
    const Clock::time_point start = Clock::now();
    remove_prime(work, points, kThree, curve);
    remove_prime(work, std::span(points).first(1), kThree, curve);
    fastest = std::min(fastest, Clock::now() - start);
  }
  return std::chrono::duration<double>(fastest).count();
}

Backend fastest_of(std::span<const Backend> candidates, const Field& field, const Timer& time) {
  const Winner single = fastest_on(Path::single, candidates, field, time);
  const Winner batched = fastest_on(Path::batched, candidates, field, time);
  if (batched.backend == nullptr) return *single.backend;

  Backend fastest = *batched.backend;
  fastest.single = single.backend->single;
  for (Backend::Width& width : fastest.widths) {
    const double seconds = width.lanes == kLanes ? batched.seconds : time(width.arithmetic(field.index), field);
    // A clock that is too coarse gives zero.
    if (single.seconds > 0 && seconds > 0) width.singles = seconds / single.seconds;
  }
  return fastest;
}

const Backend& fastest_for(const Field& field) {
  using Each = std::vector<MadeOnce<Backend>>;
  static constinit MadeOnce<Each> fastest;
  MadeOnce<Backend>& own = fastest.get([] { return Each(fields().size()); }).at(field.index);
  return own.get([&] { return fastest_of(backends(), field, time_chains); });
}

}  // namespace csidh
