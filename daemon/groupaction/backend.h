// A backend is the arithmetic of each path, for every field.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "daemon/groupaction/engine.h"
#include "lib/fp/arithmetic.h"

namespace csidh {

struct Backend {
  /// Takes a Field's index.
  using ArithmeticFor = std::function<const fp::Arithmetic&(std::size_t)>;

  /// Arithmetic for batches of up to `lanes` jobs.
  struct Width {
    std::size_t lanes;
    ArithmeticFor arithmetic;
    double singles;  ///< How many single jobs take as long as such a batch. "auto" measures it.
  };

  std::string_view name;
  std::string_view needs;  ///< The processor's feature, as people know it.
  bool supported = false;
  ArithmeticFor single;
  std::vector<Width> widths;  ///< Ascending, up to kLanes. Empty if there is no batched path.

  [[nodiscard]] bool batches() const { return !widths.empty(); }

  /// The path that gets through this many jobs, or the first kLanes of them, sooner.
  [[nodiscard]] Path path_for(std::size_t jobs) const;

  /// The batched path takes the narrowest width that holds the jobs.
  [[nodiscard]] const fp::Arithmetic& on(Path path, const Field& field, std::size_t jobs = kLanes) const;

  [[nodiscard]] const fp::Arithmetic& best_for(const Field& field, std::size_t jobs) const {
    return on(path_for(jobs), field, jobs);
  }
};

/// From the fastest down.
std::span<const Backend> backends();

}  // namespace csidh
