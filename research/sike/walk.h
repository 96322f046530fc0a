// One secret isogeny in each lane, from bytes to bytes: the ladder to its kernel, and then its schedule.
#pragma once

#include <atomic>

#include "lib/base/result.h"
#include "research/sike/schedule.h"

namespace csidh::sike {

/// Enough for a thread that runs a walk, or a part of one.
inline constexpr std::size_t kStackBytes = 1 << 20;

class Walk {
 public:
  enum class Gives {
    public_key,  ///< The images of the other side's basis. It starts from its own side's basis.
    invariant,   ///< The j-invariant of the last curve. It starts from a public key.
    both,        ///< One after the other, from a public key or the basis. So lanes may differ in what they are for.
  };

  /// Measures the formulas by `clock`, and plans for those costs.
  Walk(const fp::Arithmetic& arithmetic, const Parameters& parameters, unsigned side, Gives gives, std::size_t threads,
       Clock clock);

  /// Takes a scalar for each of some lanes, and where the walk needs them as many starts, which are public. It fails
  /// only if a thread cannot start.
  Result<std::vector<SecretBytes>> run(std::span<const ByteView> scalars, std::span<const ByteView> starts = {});

  /// The schedule's cost on so many threads. It leaves out the inversion at the end.
  [[nodiscard]] double modelled_cost(std::size_t threads) const { return plan(threads).cost; }

 private:
  struct alignas(128) Progress {  // Processors fetch cache lines in pairs.
    std::atomic<std::size_t> steps;
  };

  [[nodiscard]] Schedule plan(std::size_t threads) const;
  void load(std::span<const ByteView> starts);
  void ladder(std::span<const ByteView> scalars);
  void follow(std::size_t thread, std::span<const ByteView> scalars);
  bool wait_for(std::size_t thread, std::size_t steps) const;
  void perform(Formulas& formulas, std::span<const Task> tasks);
  std::vector<SecretBytes> results(std::size_t lanes);

  const Parameters& parameters_;
  const std::size_t lanes_;
  const unsigned side_;
  const Gives gives_;
  const Chain chain_;
  const Costs costs_;
  const Schedule schedule_;

  std::vector<std::unique_ptr<Formulas>> formulas_;  ///< One for each thread. The first owns all the elements below.
  Curve curve_;
  Point multiple_, difference_;  ///< The ladder's 2^i·Q, and the kernel so far less that.
  std::vector<Point> points_;
  std::vector<Prepared> kernels_;
  std::vector<Prepared> multiples_;  ///< Every 2^i·Q if Q is fixed, and otherwise room for one.

  std::array<Progress, kMaxThreads> progress_{};
  std::atomic<bool> abandoned_ = false;
};

}  // namespace csidh::sike
