#include "tools/windows/cost_model.h"

#include <cmath>

#include "daemon/groupaction/engine.h"
#include "daemon/groupaction/strategy.h"

namespace csidh::windows {
namespace {

/// A round's time by the number of lanes that need it, as a share of a full batch's.
constexpr std::array<double, kLanes + 1> kWidthCost = {0, 0.27, 0.42, 0.6, 0.6, 1, 1, 1, 1};

/// A strategy's cost grows about as this power of its number of steps.
constexpr double kStrategyGrowth = 1.4;

/// What masks add to a chain for each further candidate.
constexpr double kCandidateCost = 0.025;

constexpr double binomial(std::size_t n, std::size_t k) {
  return k == 0 ? 1 : binomial(n - 1, k - 1) * static_cast<double>(n) / static_cast<double>(k);
}

/// The chance that a step is kept: its own lane succeeds, and not so many others fail that all skip it.
double success_rate(unsigned smallest_prime) {
  const double fails = 1.0 / smallest_prime;
  double rate = 0;
  for (std::size_t others = 0; others <= Suite{}.combined_threshold; ++others) {
    rate += binomial(kLanes - 1, others) * std::pow(fails, others) * std::pow(1 - fails, kLanes - others);
  }
  return rate;
}

/// One group's progress in one lane.
struct Pace {
  double success, step_cost;
  std::vector<double> steps_done;  ///< The chance of each number below the bound.
  double is_needed = 1;

  void take_round() {
    is_needed -= steps_done.back() * success;
    for (std::size_t done = steps_done.size(); done-- > 0;)
      steps_done[done] = steps_done[done] * (1 - success) + (done > 0 ? steps_done[done - 1] * success : 0);
  }
};

}  // namespace

CostModel::CostModel(const Field& field) : field_(field), whole_clearing_(groupaction::clearing_cost(field)) {}

const groupaction::GroupPlan& CostModel::plan_of(const Window& window) {
  return plans_.try_emplace({window.first, window.end}, field_, Window{window.first, window.end, 1}).first->second;
}

double CostModel::cofactor_cost(std::span<const Window> windows) const {
  const std::span primes = field_.small_primes();
  double cost = whole_clearing_;
  for (const groupaction::SmallPrime& prime : primes) cost -= groupaction::chain_cost({&prime, 1});
  // The candidates that groupaction::Cofactor gives.
  for (std::size_t factor = 0, fewest = 0, most = 0; factor + windows.size() < primes.size(); ++factor) {
    while (fewest < windows.size() && windows[fewest].end <= factor + fewest + 1) ++fewest;
    while (most < windows.size() && windows[most].first <= factor + most) ++most;
    const std::span candidates = primes.subspan(factor + fewest, most - fewest + 1);
    cost += groupaction::chain_cost(candidates) * (1 + kCandidateCost * std::sqrt(most - fewest));
  }
  return cost;
}

double CostModel::cost(std::span<const Window> windows) {
  std::vector<const groupaction::GroupPlan*> groups;
  std::vector<Pace> paces;
  for (const Window& window : windows) {
    const groupaction::GroupPlan& group = *groups.emplace_back(&plan_of(window));
    const double step_cost = isogeny_cost(group.shape_for(1), group.primes, 1) - group.mapping_cost;
    paces.push_back({success_rate(group.primes[0].value), step_cost, std::vector<double>(window.bound)});
    paces.back().steps_done[0] = 1;
  }
  const double strategy = groupaction::Strategy(groups).cost(), cofactor = cofactor_cost(windows);

  for (double total = 0;;) {
    double is_done = 1;
    for (const Pace& pace : paces) is_done *= 1 - pace.is_needed;
    if (is_done > 0.999) return total;
    // With so many busy lanes, the round has each group that one of them needs.
    std::vector<double> left_out(paces.size(), 1);
    for (std::size_t busy = 1; busy <= kLanes; ++busy) {
      double steps = 0, isogenies = 0;
      for (std::size_t i = 0; i < paces.size(); ++i) {
        left_out[i] *= std::max(0.0, 1 - paces[i].is_needed / (1 - is_done));
        steps += 1 - left_out[i];
        isogenies += (1 - left_out[i]) * paces[i].step_cost;
      }
      const double chance = binomial(kLanes, busy) * std::pow(1 - is_done, busy) * std::pow(is_done, kLanes - busy);
      if (chance < 1e-6) continue;
      const double share = steps / static_cast<double>(paces.size());
      const double clearing = std::min(2.0, steps) * std::lerp(whole_clearing_, cofactor, share);
      total += chance * kWidthCost[busy] * (clearing + strategy * std::pow(share, kStrategyGrowth) + isogenies);
    }
    for (Pace& pace : paces) pace.take_round();
  }
}

}  // namespace csidh::windows
