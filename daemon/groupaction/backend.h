// A backend is the arithmetic of each path, for every field.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "daemon/groupaction/engine.h"
#include "lib/fp/arithmetic.h"

namespace csidh {

struct Backend {
  /// Takes a Field's index.
  using ArithmeticFor = std::function<const fp::Arithmetic&(std::size_t)>;

  std::string_view name;
  std::string_view needs;  ///< The processor's feature, as people know it.
  bool supported = false;
  ArithmeticFor single;
  ArithmeticFor batched;  ///< Empty if there is no batched path.

  /// With fewer jobs than this, running them singly is faster than a batch. "auto" measures it.
  std::size_t fewest_batched_jobs = 0;

  [[nodiscard]] const fp::Arithmetic& on(Path path, const Field& field) const {
    return (path == Path::batched ? batched : single)(field.index);
  }
};

/// From the fastest down.
std::span<const Backend> backends();

}  // namespace csidh
