// Cuts a large isogeny into tasks: which multiples of its kernel to keep, and to push through the small isogenies.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace csidh::sike {

/// The most points that a strategy keeps at once.
inline constexpr std::size_t kMaxPoints = 32;

/// `length` small isogenies, one after the other. Points are on a stack: first those that are only carried along, and
/// then the kernel's generator and its multiples.
struct Chain {
  unsigned degree;        ///< 3 or 4.
  unsigned first_degree;  ///< The same, or 2 for an odd power of two.
  std::size_t length, carried;
};

struct Task {
  enum class Kind {
    ladder,    ///< Finds the kernel's generator, as `point`.
    multiply,  ///< Sets the point above `point` to degree^times times it.
    generate,  ///< Makes `isogeny`, whose kernel is `point`.
    evaluate,  ///< Pushes `point` through `isogeny`.
  };
  Kind kind;
  unsigned degree;
  std::size_t point, isogeny, times;
  /// The tasks that it waits for: the last on its point, and the last to make a curve. The ladder's mean nothing.
  std::array<std::size_t, 2> needs;
};

/// The cheapest strategy, where `evaluations[n]` is the cost of pushing n points through one isogeny. Each task comes
/// after those that it needs, and the ladder is first.
std::vector<Task> cheapest_strategy(const Chain& chain, double multiplication,
                                    const std::array<double, kMaxPoints>& evaluations);

}  // namespace csidh::sike
