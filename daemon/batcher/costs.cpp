#include "daemon/batcher/costs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lib/base/invariant.h"

namespace csidh::batcher {
namespace {

/// The weight of a new measurement. One action's time varies by a few per cent with its random points.
constexpr double kSmoothing = 0.25;

/// A width that is never taken is never measured, so it is tried, full, after this many narrower runs, whatever it
/// costs.
constexpr std::size_t kRunsBetweenTrials = 256;

/// The CPU time after which a slice counts 1/e as much towards the ratio of wall time to CPU time.
constexpr Seconds kMemory(0.25);

/// A longer wait for the processor means that the process was stopped, which predicts nothing.
constexpr double kMaxStretch = 16;

constexpr Seconds kLeastCost(1e-6);

}  // namespace

Costs::Costs(const std::vector<Estimate>& estimates) {
  INVARIANT(estimates.size() <= kMaxKinds);
  for (const Estimate& estimate : estimates) {
    auto& widths = kinds_.emplace_back(1, Width{1, std::max(estimate.single, kLeastCost)});
    for (const auto& [lanes, cpu] : estimate.batches) widths.push_back({lanes, std::max(cpu, kLeastCost)});
  }
}

const Costs::Width& Costs::width(Kind kind, std::size_t jobs) const {
  const std::vector<Width>& widths = kinds_[kind];
  return *std::ranges::lower_bound(widths, std::min(jobs, widths.back().lanes), {}, &Width::lanes);
}

std::optional<double> Costs::crossover(Kind kind) const {
  if (lanes(kind, kBatchSize) == 1) return std::nullopt;
  return of(kind, kBatchSize) / of(kind, 1);
}

std::size_t Costs::best_lanes(Kind kind, std::size_t jobs, std::size_t workers) const {
  const double each = static_cast<double>(jobs) / static_cast<double>(workers);
  if (each <= 1) return 1;
  const auto rate = [&](const Width& width) {
    return std::min(each, static_cast<double>(width.lanes)) / width.cpu.count();
  };
  const Width& single = kinds_[kind].front();
  const Width* best = &single;
  for (const Width& width : kinds_[kind]) {
    // A full batch is no worse than a narrower one, whatever times that were taken at different moments say.
    const bool full = each >= static_cast<double>(width.lanes);
    if (rate(width) > rate(full ? single : *best) || (full && width.passed_over >= kRunsBetweenTrials)) best = &width;
  }
  return best->lanes;
}

void Costs::record_run(Kind kind, std::size_t lanes, Seconds cpu) {
  Width& taken = *std::ranges::lower_bound(kinds_[kind], lanes, {}, &Width::lanes);
  const Seconds before = taken.cpu;
  taken.cpu = std::max(taken.measured ? before + kSmoothing * (cpu - before) : cpu, kLeastCost);
  const bool leads = !std::exchange(taken.measured, true) || lanes == 1;
  taken.passed_over = 0;
  for (Width& other : kinds_[kind]) {
    if (other.lanes > lanes) ++other.passed_over;
    // The first estimates are all wrong by much the same factor. Later drift must count only once.
    if (!other.measured && leads) other.cpu *= taken.cpu / before;
  }
}

void Costs::record_slice(Elapsed elapsed) {
  const double kept = std::exp(-elapsed.cpu / kMemory);
  recent_.cpu = recent_.cpu * kept + elapsed.cpu;
  recent_.wall = recent_.wall * kept + std::clamp(elapsed.wall, elapsed.cpu, elapsed.cpu * kMaxStretch);
}

}  // namespace csidh::batcher
