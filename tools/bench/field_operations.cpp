// Times the field operations as the engine uses them: in independent pairs, each pair waiting for the one before.
#include "daemon/groupaction/workspace.h"
#include "lib/fp_ifma/issue_rate.h"
#include "tools/bench/measurements.h"

namespace csidh::bench {
namespace {

/// The median of many short runs.
double nanoseconds_for(double seconds, const auto& operation) {
  constexpr int kRepeats = 200;
  constexpr std::size_t kMostRuns = 1'000'000;  // Bounds the memory.
  std::vector<double> runs;
  double spent = 0;
  do {
    spent += runs.emplace_back(seconds_for([&] {
      for (int i = 0; i < kRepeats; ++i) operation();
    }));
  } while (spent < seconds && runs.size() < kMostRuns);
  return median(runs) * 1e9 / kRepeats;
}

}  // namespace

double ifma_issue_rate() {
  std::vector<double> rates(2000);
#ifdef __x86_64__
  for (double& rate : rates) {
    std::size_t issued = 0;
    const double seconds = seconds_for([&] { issued = fp::issue_ifma_burst(); });
    rate = static_cast<double>(issued) / seconds;
  }
#endif
  return median(rates);
}

FieldTimes time_field(const fp::Arithmetic& arithmetic, const Field& field, double seconds) {
  constexpr std::size_t kTerms = 8;
  groupaction::Workspace work(arithmetic, field);
  const fp::Elements x = work.take(kTerms), y = work.take(kTerms), out = work.take(2);
  for (std::size_t i = 0; i < kTerms; ++i) {
    arithmetic.copy(x[i], work.scale());
    arithmetic.copy(y[i], work.scale());
  }
  const fp::SumOfProducts sums[] = {{out[0], x, y, kTerms}, {out[1], x, y, kTerms}};
  const auto each = [&](std::size_t operations, const auto& operation) {
    return nanoseconds_for(seconds / 4, operation) / static_cast<double>(operations * arithmetic.lanes);
  };
  return {
      .multiply = each(2, [&] { work.multiply({{x[0], x[0], y[0]}, {x[1], x[1], y[1]}}); }),
      .square = each(2, [&] { work.multiply({{x[0], x[0], x[0]}, {x[1], x[1], x[1]}}); }),
      .product_in_sum = each(2 * kTerms, [&] { arithmetic.multiply(sums); }),
      .add_and_subtract = each(1, [&] { arithmetic.butterfly(out[0], out[1], x[0], x[1]); }),
  };
}

}  // namespace csidh::bench
