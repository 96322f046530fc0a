// What csidh-bench measures. Each runs for about `seconds`, and at least once.
#pragma once

#include <algorithm>
#include <chrono>

#include "daemon/groupaction/backend.h"

namespace csidh::bench {

inline double seconds_for(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Needs at least one value.
inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Median nanoseconds for each lane's operation.
struct FieldTimes {
  double multiply, square, product_in_sum, add_and_subtract;
};

FieldTimes time_field(const fp::Arithmetic& arithmetic, const Field& field, double seconds);

/// Whole exchanges on one path, bytes to bytes, each with a fresh private key.
class Derives {
 public:
  static Result<Derives> create(const Backend& backend, const Suite& suite, Path path, Method method = Method::combined,
                                std::size_t jobs_in_batch = kLanes);

  [[nodiscard]] std::size_t lanes() const { return peers_.size(); }

  /// The seconds that one batch, or one lone exchange, takes. With `key`, every lane uses that.
  Result<double> run(const PrivateKey* key = nullptr);

  /// The median run's seconds for each exchange.
  Result<double> typical(double seconds);

 private:
  Derives(const Backend& backend, const Suite& suite, Path path, Method method)
      : engine_(backend), suite_(&suite), path_(path), method_(method) {}

  Status exchange(std::span<const SecretBytes> private_keys);

  Engine engine_;
  const Suite* suite_;
  Path path_;
  Method method_;
  std::vector<SecretBytes> peers_;
};

/// The mean for each exchange, counting every lane of a vector whether it was needed or not.
struct Counts {
  double multiplications, squarings, products_in_sums, sums, additions;
  double ifma_instructions;  ///< Of the IFMA backend's arithmetic alone.

  /// A product in a sum is half a multiplication, and the sum's one reduction is the other half.
  [[nodiscard]] double total() const { return multiplications + squarings + (products_in_sums + sums) / 2; }
};

Result<Counts> count_operations(const Backend& backend, const Suite& suite, Path path, double seconds);

/// How many IFMA instructions this core can issue in a second: the median of short bursts. Needs IFMA.
double ifma_issue_rate();

/// Welch's t-test between the times of the lightest key and of random keys, taken in random order.
struct TimingTest {
  std::size_t samples;
  double t;
  double difference;  ///< Of the means, as a share of the time.
  double resolution;  ///< The smallest such difference that would have given |t| = kLeakThreshold.
};

inline constexpr double kLeakThreshold = 4.5;

Result<TimingTest> test_timing(const Backend& backend, const Suite& suite, Path path, double seconds);

}  // namespace csidh::bench
