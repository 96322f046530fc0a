#include "lib/base/cpu.h"

#include <sched.h>

#include <array>
#include <ctime>

#include "lib/base/made_once.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace csidh {

#ifdef __x86_64__
namespace {

constexpr unsigned kYmmState = 0x06;
constexpr unsigned kZmmState = 0xe6;

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/// XCR0: the registers that the operating system saves.
unsigned saved_state() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) == 0 || !has_all(ecx, bit_OSXSAVE)) return 0;
  asm volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
  return eax;
}

CpuFeatures detect() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) return {};
  const unsigned state = saved_state();
  return {
      .mulx_adx = has_all(ebx, bit_BMI2 | bit_ADX),
      .avx2 = has_all(state, kYmmState) && has_all(ebx, bit_AVX2),
      .avx512f = has_all(state, kZmmState) && has_all(ebx, bit_AVX512F),
      .ifma = has_all(state, kZmmState) && has_all(ebx, bit_AVX512F | bit_AVX512IFMA | bit_AVX512VL | bit_AVX512DQ),
  };
}

}  // namespace

CpuFeatures cpu_features() {
  static constinit MadeOnce<CpuFeatures> features;  // CPUID traps to the hypervisor, so ask once.
  return features.get(detect);
}
#else
CpuFeatures cpu_features() { return {}; }
#endif

std::size_t allowed_cores() {
  std::array<cpu_set_t, 8> affinity{};  // Linux supports at most 8,192 processors.
  if (sched_getaffinity(0, sizeof affinity, affinity.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof affinity, affinity.data());
}

std::chrono::nanoseconds thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace csidh
