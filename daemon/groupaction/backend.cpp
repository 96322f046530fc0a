#include "daemon/groupaction/backend.h"

#include <algorithm>

#include "daemon/groupaction/from_tables.h"
#include "daemon/groupaction/primes.h"

namespace csidh {
namespace {

const Backend::Width& narrowest(std::span<const Backend::Width> widths, std::size_t jobs) {
  const auto found = std::ranges::lower_bound(widths, std::min(jobs, kLanes), {}, &Backend::Width::lanes);
  INVARIANT(found != widths.end());
  return *found;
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
  static constinit MadeOnce<std::vector<Backend>> all;
  return all.get(groupaction::backends_of<ServedPrimes>);
}

}  // namespace csidh
