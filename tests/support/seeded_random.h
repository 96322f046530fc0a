// Repeatable randomness for tests, which can also be made to fail.
#pragma once

#include <limits>
#include <random>

#include "lib/base/random.h"

namespace csidh::test {

class SeededRandom final : public Random {
 public:
  explicit SeededRandom(std::uint64_t seed) : generator_(seed) {}

  void fail_after(std::size_t calls) { calls_left_ = calls; }

  Status fill(std::span<std::uint8_t> out) override {
    if (calls_left_ == 0) return Error{Reason::randomness_failed, "the test cut off randomness"};
    --calls_left_;
    for (std::uint8_t& byte : out) byte = static_cast<std::uint8_t>(generator_());
    return Ok{};
  }

 private:
  std::mt19937_64 generator_;
  std::size_t calls_left_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace csidh::test
