#include "daemon/groupaction/backend.h"

#include <algorithm>

#include "lib/base/cpu.h"
#include "lib/fp/portable.h"
#include "lib/fp_avx/backends.h"
#include "lib/fp_ifma/backends.h"

namespace csidh {
namespace {

const Backend::Width& narrowest(std::span<const Backend::Width> widths, std::size_t jobs) {
  const auto found = std::ranges::lower_bound(widths, std::min(jobs, kLanes), {}, &Backend::Width::lanes);
  INVARIANT(found != widths.end());
  return *found;
}

std::vector<Backend> list_backends() {
#ifdef __x86_64__
  const CpuFeatures cpu = cpu_features();
  const auto words = cpu.mulx_adx ? fp::mulx_words : fp::plain_words;
  return {
      {"ifma",
       "AVX-512 IFMA",
       cpu.ifma,
       fp::ifma_single,
       {{2, fp::ifma_2_lanes, 1.7}, {4, fp::ifma_4_lanes, 2.5}, {8, fp::ifma_8_lanes, 4.4}}},
      {"avx512f", "AVX-512F", cpu.avx512f, words, {{4, fp::avx512f_4_lanes, 2.1}, {8, fp::avx512f_8_lanes, 3.4}}},
      {"avx2", "AVX2", cpu.avx2, words, {{4, fp::avx2_4_lanes, 2.4}, {8, fp::avx2_8_lanes, 4.5}}},
      {"portable", "", true, words},
  };
#else
#ifdef __aarch64__
  const auto words = fp::armv8_words;
#else
  const auto words = fp::plain_words;
#endif
  return {{"ifma", "AVX-512 IFMA"}, {"avx512f", "AVX-512F"}, {"avx2", "AVX2"}, {"portable", "", true, words}};
#endif
}

}  // namespace

Path Backend::path_for(std::size_t jobs) const {
  const bool pays =
      batches() && jobs > 1 && narrowest(widths, jobs).singles < static_cast<double>(std::min(jobs, kLanes));
  return pays ? Path::batched : Path::single;
}

const fp::Arithmetic& Backend::on(Path path, const Field& field, std::size_t jobs) const {
  return (path == Path::batched ? narrowest(widths, jobs).arithmetic : single)(field.index);
}

std::span<const Backend> backends() {
  // Never destroyed: a host may exit while one of its threads computes.
  static const auto& kBackends = *new auto(list_backends());
  return kBackends;
}

}  // namespace csidh
