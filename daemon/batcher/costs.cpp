#include "daemon/batcher/costs.h"

#include <algorithm>
#include <cmath>

#include "lib/base/invariant.h"

namespace csidh::batcher {
namespace {

/// The weight of a new measurement. One action's time varies by a few per cent with its random points.
constexpr double kSmoothing = 0.25;

/// A path that is never taken is never measured, so a full batch is tried after this many singles, whatever it costs.
constexpr std::size_t kSinglesBetweenTrials = 256;

/// The CPU time after which a slice counts 1/e as much towards the ratio of wall time to CPU time.
constexpr Seconds kMemory(0.25);

/// A longer wait for the processor means that the process was stopped, which predicts nothing.
constexpr double kMaxStretch = 16;

constexpr Seconds kLeastCost(1e-6);

}  // namespace

Costs::Costs(const std::vector<Estimate>& estimates) {
  INVARIANT(estimates.size() <= kMaxKinds);
  for (const Estimate& estimate : estimates) {
    kinds_.push_back({.single = {std::max(estimate.single, kLeastCost)},
                      .batch = {std::max(estimate.batch.value_or(estimate.single), kLeastCost)},
                      .batches = estimate.batch.has_value()});
  }
}

std::optional<double> Costs::crossover(Kind kind) const {
  if (!kinds_[kind].batches) return std::nullopt;
  return of(kind, true) / of(kind, false);
}

bool Costs::batch_pays(Kind kind, std::size_t jobs, std::size_t workers) const {
  const auto singles = crossover(kind);
  if (!singles || jobs < 2) return false;
  if (jobs >= kBatchSize * workers && kinds_[kind].singles_since_batch >= kSinglesBetweenTrials) return true;
  const bool ever_pays = *singles < kBatchSize;
  return ever_pays && static_cast<double>(jobs) / static_cast<double>(workers) > *singles;
}

void Costs::record_run(Kind kind, bool batched, Seconds cpu) {
  KindCost& cost = kinds_[kind];
  cost.singles_since_batch = batched ? 0 : cost.singles_since_batch + 1;
  PathCost& taken = batched ? cost.batch : cost.single;
  PathCost& other = batched ? cost.single : cost.batch;

  const Seconds before = taken.cpu;
  taken.cpu = std::max(taken.measured ? before + kSmoothing * (cpu - before) : cpu, kLeastCost);
  taken.measured = true;
  // The two first estimates are wrong by much the same factor.
  if (!other.measured) other.cpu *= taken.cpu / before;
}

void Costs::record_slice(Elapsed elapsed) {
  const double kept = std::exp(-elapsed.cpu / kMemory);
  recent_.cpu = recent_.cpu * kept + elapsed.cpu;
  recent_.wall = recent_.wall * kept + std::clamp(elapsed.wall, elapsed.cpu, elapsed.cpu * kMaxStretch);
}

}  // namespace csidh::batcher
