// What follows from a suite's table alone: the counts of its keys, and its groups' chains, isogeny shapes, coins and
// costs. All public.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "daemon/groupaction/isogeny_shape.h"
#include "daemon/groupaction/key_space.h"

namespace csidh::groupaction {

struct GroupPlan {
  GroupPlan(const Field& field, const Window& window);

  std::size_t index = 0;
  std::size_t first_exponent = 0;  ///< In an Assignment.
  std::size_t first_prime;
  std::span<const SmallPrime> primes;
  unsigned bound;

  /// For each prime, how many of 2^63 coins let a step that found its kernel go on.
  std::vector<std::uint64_t> coin_thresholds;

  std::array<IsogenyShape, 9> shapes;  ///< By the number of points to map. The last serves for more, too.
  double chain_cost = 0;               ///< To take the chosen prime out of one point.
  double mapping_cost = 0;             ///< To take one more point through the isogeny.

  [[nodiscard]] IsogenyShape shape_for(std::size_t points) const { return shapes[std::min(points, shapes.size() - 1)]; }
};

/// Whether each group has more primes than there are others that could choose one of them. A dummy step needs that.
bool leaves_room_for_dummies(std::span<const Window> windows);

struct Plan {
  explicit Plan(const Suite& of_suite);

  /// Those of key_spaces() are worked out once, when they are first needed.
  static std::shared_ptr<const Plan> of(const Suite& suite);

  const Suite& suite;
  KeySpace keys;
  std::vector<GroupPlan> groups;
};

}  // namespace csidh::groupaction
