// Strategies are the cheapest, and schedules compute what they should however the threads interleave.
#include "research/sike/schedule.h"

#include <random>

#include "tests/support/catch.h"

namespace csidh::sike {
namespace {

constexpr Costs kCosts{.multiply = 12, .generate = 5, .evaluate = {8, 13, 21, 22}};

/// Tries every split, with no table.
double cheapest_by_search(std::size_t length, std::size_t below, const std::array<double, kMaxPoints>& evaluations) {
  double least = length == 1 ? evaluations[below] : std::numeric_limits<double>::infinity();
  for (std::size_t first = 1; first < length; ++first) {
    least = std::min(least, kCosts.multiply * static_cast<double>(length - first) +
                                cheapest_by_search(first, below + 1, evaluations) +
                                cheapest_by_search(length - first, below, evaluations));
  }
  return least;
}

/// Follows which curve each point is on, and its order as a power of the degree.
class Simulation {
 public:
  explicit Simulation(const Chain& chain) : chain_(chain) {}

  /// Whether its inputs were what it needs.
  bool perform(const Task& task) {
    Place& point = points_.at(task.point);
    if (task.kind == Task::Kind::ladder) {
      point.order = chain_.length;
      return true;
    }
    const bool on_its_curve = point.curve == task.isogeny;
    if (task.kind == Task::Kind::multiply) {
      points_.at(task.point + 1) = {point.curve, point.order - task.times};
      return on_its_curve && made_ == task.isogeny && task.times < point.order;
    }
    const bool right_degree = task.degree == (task.isogeny == 0 ? chain_.first_degree : chain_.degree);
    if (task.kind == Task::Kind::generate)
      return on_its_curve && right_degree && made_++ == task.isogeny && point.order == 1;
    point = {point.curve + 1, point.order - 1};
    return on_its_curve && right_degree && made_ > task.isogeny;
  }

  [[nodiscard]] bool has_arrived() const {
    const auto arrived = [&](const Place& point) { return point.curve == chain_.length; };
    return made_ == chain_.length && std::ranges::all_of(std::span(points_).first(chain_.carried), arrived);
  }

 private:
  struct Place {
    std::size_t curve, order;
  };
  Chain chain_;
  std::array<Place, kMaxPoints> points_{};
  std::size_t made_ = 0;
};

/// Lets a random thread run for as long as it may, so that each gets as far ahead as its waits allow.
bool is_safe(const Chain& chain, const Schedule& schedule, unsigned seed) {
  Simulation simulation(chain);
  std::mt19937 generator(seed);
  std::array<std::size_t, kMaxThreads> done{};
  for (int turn = 0; turn < 2000; ++turn) {
    const std::size_t thread = generator() % schedule.threads.size();
    for (const Step& step : std::span(schedule.threads[thread]).subspan(done[thread])) {
      if (!std::ranges::equal(step.after, done, std::less_equal())) break;
      for (const Task& task : step.tasks) {
        if (task.degree != step.tasks[0].degree || !simulation.perform(task)) return false;
      }
      ++done[thread];
    }
  }
  return simulation.has_arrived();
}

}  // namespace

TEST_CASE("a strategy costs no more than any other, where evaluations come four at a time") {
  const Chain chain{3, 3, GENERATE(1U, 2U, 7U, 11U), GENERATE(0U, 3U)};
  std::array<double, kMaxPoints> evaluations{};
  for (std::size_t i = 0; i < kMaxPoints; ++i) evaluations[i] = 20 * static_cast<double>(fp::divide_up(i, 4));
  double cost = 0;
  for (const Task& task : cheapest_strategy(chain, kCosts.multiply, evaluations)) {
    if (task.kind == Task::Kind::multiply) cost += kCosts.multiply * static_cast<double>(task.times);
    if (task.kind == Task::Kind::generate) cost += evaluations[task.point];
  }
  CHECK(cost == cheapest_by_search(chain.length, chain.carried, evaluations));
}

TEST_CASE("a schedule gives each task its inputs, whichever thread runs ahead") {
  const Chain chain = GENERATE(Chain{4, 2, 24, 3}, Chain{3, 3, 30, 0});
  const std::size_t threads = GENERATE(1U, 2U, 3U, 4U);
  Schedule schedule = best_schedule(chain, kCosts, 100, threads, GENERATE(1U, 4U));
  for (unsigned seed = 0; seed < 4; ++seed) CHECK(is_safe(chain, schedule, seed));

  if (threads == 1) return;
  for (Step& step : schedule.threads[1]) step.after = {};  // The control.
  CHECK_FALSE(is_safe(chain, schedule, 0));
}

TEST_CASE("lanes and threads each shorten a schedule") {
  const auto cost = [](std::size_t threads, std::size_t widest) {
    return best_schedule({4, 4, 60, 3}, kCosts, 0, threads, widest).cost;
  };
  CHECK(cost(1, 4) < 0.9 * cost(1, 1));
  CHECK(cost(2, 4) < 0.7 * cost(1, 4));
  CHECK(cost(2, 4) > 0.5 * cost(1, 4));
}

TEST_CASE("a strategy keeps to its stack, even if evaluations are free") {
  const auto tasks = cheapest_strategy({3, 3, 239, 3}, 1, {});
  CHECK(std::ranges::max(tasks, {}, &Task::point).point == kMaxPoints - 1);
}

}  // namespace csidh::sike
