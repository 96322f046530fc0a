// The dynamic programme of section 4.1 of the paper on precedence-constrained scheduling. For n isogenies with r points
// below their kernel on the stack, C(1, r) = evaluations[r], and otherwise
//   C(n, r) = min over 0 < i < n of (n − i)·multiplication + C(i, r + 1) + C(n − i, r).
#include "research/sike/strategy.h"

#include <limits>

namespace csidh::sike {
namespace {

/// The best i, for each r and n.
using Splits = std::array<std::vector<std::size_t>, kMaxPoints>;

Splits best_splits(std::size_t length, double multiplication, const std::array<double, kMaxPoints>& evaluations) {
  constexpr double kImpossible = std::numeric_limits<double>::infinity();
  Splits splits;
  std::vector<double> above(length + 1, kImpossible);
  for (std::size_t r = kMaxPoints; r-- > 0;) {
    std::vector<double> cost(length + 1, kImpossible);
    splits[r].resize(length + 1);
    cost[1] = evaluations[r];
    for (std::size_t n = 2; n <= length; ++n) {
      for (std::size_t i = 1; i < n; ++i) {
        const double total = static_cast<double>(n - i) * multiplication + above[i] + cost[n - i];
        if (total >= cost[n]) continue;
        cost[n] = total;
        splits[r][n] = i;
      }
    }
    above = std::move(cost);
  }
  return splits;
}

}  // namespace

std::vector<Task> cheapest_strategy(const Chain& chain, double multiplication,
                                    const std::array<double, kMaxPoints>& evaluations) {
  const Splits splits = best_splits(chain.length, multiplication, evaluations);
  std::vector<Task> tasks{{Task::Kind::ladder, chain.degree, chain.carried}};
  std::array<std::size_t, kMaxPoints> last_task{};
  std::array<std::size_t, kMaxPoints> isogenies_left{};  // Until each point is used up.
  std::size_t top = chain.carried, curve_task = 0;
  isogenies_left[top] = chain.length;

  for (std::size_t isogeny = 0; isogeny < chain.length; ++isogeny, --top) {
    const auto append = [&](Task::Kind kind, unsigned degree, std::size_t point, std::size_t times = 1) {
      tasks.push_back({kind, degree, point, isogeny, times, {last_task[point], curve_task}});
      return tasks.size() - 1;
    };
    for (; isogenies_left[top] > 1; ++top) {
      isogenies_left[top + 1] = splits[top][isogenies_left[top]];
      isogenies_left[top] -= isogenies_left[top + 1];
      last_task[top + 1] = append(Task::Kind::multiply, chain.degree, top, isogenies_left[top]);
    }
    const unsigned degree = isogeny == 0 ? chain.first_degree : chain.degree;
    curve_task = append(Task::Kind::generate, degree, top);
    for (std::size_t point = top; point-- > 0;) last_task[point] = append(Task::Kind::evaluate, degree, point);
  }
  return tasks;
}

}  // namespace csidh::sike
