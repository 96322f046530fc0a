#include "daemon/groupaction/timing_mode.h"

#include <sys/auxv.h>

namespace csidh::groupaction {
namespace {

// `exchange` sets the mode, and gives the one before.
#if defined(__x86_64__)
/// Intel's "MXCSR Configuration Dependent Timing": with any other MXCSR, some vector multiplies may take a cycle longer
/// on some data. The fences keep the secret work from running under the other value.
constexpr std::uint64_t kIndependent = 0x1fbf;

std::uint64_t exchange(std::uint32_t mode) {
  std::uint32_t before = 0;
  asm volatile("lfence; stmxcsr %0; ldmxcsr %1; lfence" : "=m"(before) : "m"(mode) : "memory");
  return before;
}
#elif defined(__aarch64__)
/// The DIT bit. Assemblers know its register by name only from Armv8.4 on.
constexpr std::uint64_t kIndependent = 1 << 24;

std::uint64_t exchange(std::uint64_t mode) {
  if ((getauxval(AT_HWCAP) & HWCAP_DIT) == 0) return 0;
  std::uint64_t before = 0;
  asm volatile("mrs %0, s3_3_c4_c2_5; msr s3_3_c4_c2_5, %1; dsb nsh; isb" : "=&r"(before) : "r"(mode) : "memory");
  return before;
}
#else
constexpr std::uint64_t kIndependent = 0;
std::uint64_t exchange(std::uint64_t mode) { return mode; }
#endif

}  // namespace

DataIndependentTiming::DataIndependentTiming() : hosts_(exchange(kIndependent)) {}
DataIndependentTiming::~DataIndependentTiming() { exchange(hosts_); }

}  // namespace csidh::groupaction
