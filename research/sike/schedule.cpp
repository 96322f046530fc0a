// List scheduling by Hu's labels, as in "Vectorized and Parallel Computation of Large Smooth-Degree Isogenies using
// Precedence-Constrained Scheduling". That paper's threads meet after every step. Ours wait only for what they need.
#include "research/sike/schedule.h"

#include <tuple>

namespace csidh::sike {
namespace {

/// A guess at what it costs to fetch a result from another core, as a share of one evaluation.
constexpr double kHandover = 0.25;

class Scheduler {
 public:
  Scheduler(const std::vector<Task>& tasks, const Costs& costs, double ladder, std::size_t threads, std::size_t width)
      : tasks_(tasks),
        costs_(costs),
        ladder_(ladder),
        width_(width),
        nodes_(tasks.size()),
        free_at_(threads),
        schedule_{std::vector<std::vector<Step>>(threads), 0, threads == 1 && width == 1} {
    for (std::size_t task = tasks.size(); task-- > 1;) {
      nodes_[task].label += cost(tasks[task], 1);
      for (const std::size_t needed : tasks[task].needs) {
        nodes_[needed].label = std::max(nodes_[needed].label, nodes_[task].label);
        nodes_[needed].successors.push_back(task);
        nodes_[needed].holds_up_chain |= tasks[task].kind != Task::Kind::evaluate;
      }
    }
  }

  Schedule run() && {
    while (!ready_.empty()) {
      // With nothing to overlap, the strategy's own order is as fast, and keeps less in the cache.
      std::ranges::sort(
          ready_, {}, [&](std::size_t task) { return std::pair(schedule_.in_order ? 0 : -nodes_[task].label, task); });
      const auto [start, place, thread] = earliest();
      add_step(thread, start, with_companions(ready_[place], thread, start));
    }
    return std::move(schedule_);
  }

 private:
  struct Node {
    double label = 0;             ///< The cost of the longest path from here.
    bool holds_up_chain = false;  ///< Whether a multiplication or the next isogeny waits for it.
    std::vector<std::size_t> successors;
    std::size_t needs_met = 0, thread = 0, steps_done = 0;
    double end = 0;
  };

  [[nodiscard]] double cost(const Task& task, std::size_t side_by_side) const {
    if (task.kind == Task::Kind::evaluate) return costs_.evaluate[side_by_side - 1];
    if (task.kind == Task::Kind::multiply) return costs_.multiply * static_cast<double>(task.times);
    return task.kind == Task::Kind::generate ? costs_.generate : ladder_;
  }

  [[nodiscard]] double start_of(std::size_t task, std::size_t thread) const {
    double start = free_at_[thread];
    for (const std::size_t needed : tasks_[task].needs) {
      if (nodes_[needed].thread != thread) start = std::max(start, nodes_[needed].end + kHandover * costs_.evaluate[0]);
    }
    return start;
  }

  /// The soonest start, with the first place in `ready_` and the first thread that allow it.
  [[nodiscard]] std::tuple<double, std::size_t, std::size_t> earliest() const {
    std::tuple<double, std::size_t, std::size_t> best{start_of(ready_[0], 0), 0, 0};
    for (std::size_t place = 0; place < ready_.size(); ++place) {
      for (std::size_t thread = 0; thread < free_at_.size(); ++thread) {
        best = std::min(best, {start_of(ready_[place], thread), place, thread});
      }
    }
    return best;
  }

  /// Fills the lanes with other evaluations, of any isogeny, unless that delays the chain while threads could take
  /// them.
  [[nodiscard]] std::vector<std::size_t> with_companions(std::size_t first, std::size_t thread, double start) const {
    std::vector<std::size_t> chosen{first};
    if (tasks_[first].kind != Task::Kind::evaluate || (nodes_[first].holds_up_chain && free_at_.size() > 1))
      return chosen;
    for (const std::size_t task : ready_) {
      const bool alike = tasks_[task].kind == Task::Kind::evaluate && tasks_[task].degree == tasks_[first].degree;
      if (alike && task != first && chosen.size() < width_ && start_of(task, thread) <= start) chosen.push_back(task);
    }
    return chosen;
  }

  void add_step(std::size_t thread, double start, const std::vector<std::size_t>& chosen) {
    Step& step = schedule_.threads[thread].emplace_back();
    free_at_[thread] = start + cost(tasks_[chosen[0]], chosen.size());
    schedule_.cost = std::max(schedule_.cost, free_at_[thread]);
    for (const std::size_t task : chosen) {
      step.tasks.push_back(tasks_[task]);
      for (const std::size_t needed : tasks_[task].needs) {
        const Node& other = nodes_[needed];
        if (other.thread != thread) step.after[other.thread] = std::max(step.after[other.thread], other.steps_done);
      }
      Node& node = nodes_[task];
      node.thread = thread;
      node.steps_done = schedule_.threads[thread].size();
      node.end = free_at_[thread];
      std::erase(ready_, task);
      for (const std::size_t next : node.successors) {
        if (++nodes_[next].needs_met == tasks_[next].needs.size()) ready_.push_back(next);
      }
    }
  }

  const std::vector<Task>& tasks_;
  const Costs& costs_;
  const double ladder_;
  const std::size_t width_;
  std::vector<Node> nodes_;
  std::vector<std::size_t> ready_{0};
  std::vector<double> free_at_;
  Schedule schedule_;
};

/// For each number of points, the cheapest way to cut one thread's share of them into steps.
std::array<double, kMaxPoints> evaluation_costs(const Costs& costs, std::size_t threads, std::size_t widest) {
  std::array<double, kMaxPoints> alone{}, shared{};
  for (std::size_t points = 1; points < kMaxPoints; ++points) {
    alone[points] = std::numeric_limits<double>::infinity();
    for (std::size_t width = 1; width <= std::min(points, widest); ++width) {
      alone[points] = std::min(alone[points], alone[points - width] + costs.evaluate[width - 1]);
    }
    shared[points] = alone[fp::divide_up(points, threads)];
  }
  return shared;
}

}  // namespace

Schedule best_schedule(const Chain& chain, const Costs& costs, double ladder, std::size_t threads, std::size_t widest) {
  INVARIANT(threads >= 1 && threads <= kMaxThreads && widest >= 1 && widest <= kMaxSideBySide);
  const auto evaluations = evaluation_costs(costs, threads, widest);
  Schedule best{.cost = std::numeric_limits<double>::infinity()};
  // Other threads can evaluate during a multiplication, which the strategy's costs leave out. So it may pay to build
  // the strategy as if multiplications were dearer.
  for (const double surcharge : {1.0, 1.3, 1.7, 2.2, 3.0}) {
    const std::vector<Task> tasks = cheapest_strategy(chain, surcharge * costs.multiply, evaluations);
    for (std::size_t width = 1; width <= widest; ++width) {
      Schedule schedule = Scheduler(tasks, costs, ladder, threads, width).run();
      if (schedule.cost < best.cost) best = std::move(schedule);
    }
    if (threads == 1) break;
  }
  return best;
}

}  // namespace csidh::sike
