// The engine does its secret work in the processor's data-independent mode, and gives the host its own mode back.
#include <sys/auxv.h>

#include <set>

#include "tests/groupaction/helpers.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace csidh::test {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t kIndependentMode = 0x1fbf, kHostModes[] = {0x1f80, 0xffc0, kIndependentMode};
bool has_timing_mode() { return true; }
std::uint64_t timing_mode() { return _mm_getcsr(); }
void set_timing_mode(std::uint64_t mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
constexpr std::uint64_t kIndependentMode = 1 << 24, kHostModes[] = {0, kIndependentMode};
bool has_timing_mode() { return (getauxval(AT_HWCAP) & HWCAP_DIT) != 0; }
std::uint64_t timing_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, s3_3_c4_c2_5" : "=r"(mode));
  return mode;
}
void set_timing_mode(std::uint64_t mode) { asm volatile("msr s3_3_c4_c2_5, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t kIndependentMode = 0, kHostModes[] = {0};
bool has_timing_mode() { return false; }
std::uint64_t timing_mode() { return 0; }
void set_timing_mode(std::uint64_t /*mode*/) {}
#endif

}  // namespace

TEST_CASE("secret work runs in the data-independent mode, and leaves the host's as it was", "[.][timing_mode]") {
  if (!has_timing_mode()) {
    std::puts("skipped: this processor has no such mode");
    std::exit(kSkipped);
  }
  // The engine asks for randomness in the middle of its work.
  struct Watcher final : Random {
    Status fill(std::span<std::uint8_t> out) override {
      seen.insert(timing_mode());
      return source.fill(out);
    }
    SeededRandom source{22};
    std::set<std::uint64_t> seen;
  } random;
  const bool fails = GENERATE(false, true);
  if (fails) random.source.fail_after(2);
  const Engine engine(backend_under_test());
  const Suite& suite = suite_named("test-760");
  const ValidCurve base = ValidCurve::base(*suite.field);
  const std::uint64_t usual = timing_mode(), hosts = GENERATE(from_range(std::begin(kHostModes), std::end(kHostModes)));

  set_timing_mode(hosts);
  const PrivateKey key = *PrivateKey::generate(suite, random);
  const Status finished = engine.start(std::array{Task{&key, &base}}, Path::single)->finish(random);
  const std::uint64_t afterwards = timing_mode();
  set_timing_mode(usual);

  CHECK(static_cast<bool>(finished) == !fails);
  CHECK(random.seen == std::set{kIndependentMode});
  CHECK(afterwards == hosts);
}

}  // namespace csidh::test
