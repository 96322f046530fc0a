// What the processor can run, and how much of it this process gets.
#pragma once

#include <chrono>
#include <cstddef>

namespace csidh {

struct CpuFeatures {
  bool mulx_adx = false;
  bool avx2 = false;
  bool avx512f = false;
  bool ifma = false;  ///< AVX-512 IFMA, with the VL and DQ extensions that every such processor has.
};

/// With the operating system's consent.
CpuFeatures cpu_features();

/// Those of our CPU affinity. At least 1.
std::size_t allowed_cores();

std::chrono::nanoseconds thread_cpu_time();

}  // namespace csidh
