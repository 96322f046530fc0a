// What each kind of job costs on each path, as last measured.
#pragma once

#include <optional>
#include <vector>

#include "daemon/batcher/types.h"

namespace csidh::batcher {

/// CPU time that is assumed until there are measurements.
struct Estimate {
  struct Batch {
    std::size_t lanes;
    Seconds cpu;
  };
  Seconds single;
  std::vector<Batch> batches;  ///< Ascending, up to kBatchSize lanes. Empty if there is no batched path.
};

/// Costs are CPU time, so that a busy machine cannot distort the ratios of the widths. How much longer work takes
/// on the wall clock is one figure for all kinds.
class Costs {
 public:
  explicit Costs(const std::vector<Estimate>& estimates);

  [[nodiscard]] std::size_t kinds() const { return kinds_.size(); }

  /// Of the narrowest run that holds this many jobs, or else of the widest.
  [[nodiscard]] Seconds of(Kind kind, std::size_t jobs) const { return width(kind, jobs).cpu; }
  [[nodiscard]] std::size_t lanes(Kind kind, std::size_t jobs) const { return width(kind, jobs).lanes; }

  [[nodiscard]] Seconds on_the_clock(Seconds cpu) const { return cpu * (recent_.wall / recent_.cpu); }

  /// How many single jobs take as long as a full batch. None if there is no batched path.
  [[nodiscard]] std::optional<double> crossover(Kind kind) const;

  /// The lanes of the runs with which `workers` free workers get through `jobs` soonest: the widest that
  /// they fill and that beats singles, or a wider one if its rate is higher still. 1 is singly.
  [[nodiscard]] std::size_t best_lanes(Kind kind, std::size_t jobs, std::size_t workers) const;
  [[nodiscard]] bool batch_pays(Kind kind, std::size_t jobs, std::size_t workers) const {
    return best_lanes(kind, jobs, workers) > 1;
  }

  void record_run(Kind kind, std::size_t lanes, Seconds cpu);
  void record_slice(Elapsed elapsed);

 private:
  struct Width {
    std::size_t lanes;
    Seconds cpu;
    bool measured = false;
    std::size_t passed_over = 0;  ///< Narrower runs since its last.
  };

  [[nodiscard]] const Width& width(Kind kind, std::size_t jobs) const;

  std::vector<std::vector<Width>> kinds_;       ///< The single path first.
  Elapsed recent_{Seconds(0.1), Seconds(0.1)};  ///< Sums in which older work counts for less and less.
};

}  // namespace csidh::batcher
