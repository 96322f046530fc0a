#include "daemon/service/self_test.h"

#include <algorithm>

#include "daemon/service/ledger.h"
#include "lib/base/cpu.h"

namespace csidh::service {
namespace {

Result<batcher::Estimate> timed_self_tests(const Engine& engine, const Field& field, Random& random) {
  batcher::Estimate times;
  for (const std::size_t lanes : engine.widths(field)) {
    const Seconds before = thread_cpu_time();
    if (const Status passed = engine.self_test(field, lanes, random); !passed) return passed.error();
    (lanes == 1 ? times.single : times.batches.emplace_back(batcher::Estimate::Batch{lanes}).cpu) =
        Seconds(thread_cpu_time()) - before;
  }
  return times;
}

batcher::Estimate scaled(batcher::Estimate estimate, double factor) {
  estimate.single *= factor;
  for (auto& batch : estimate.batches) batch.cpu *= factor;
  return estimate;
}

}  // namespace

Result<std::vector<batcher::Estimate>> self_test(const Engine& engine, std::span<const Suite* const> served,
                                                 Random& random) {
  // The engine builds its tables, and OpenSSL its generator, on first use. That must not be timed.
  std::vector<double> factors(key_spaces().size());
  for (const Suite* suite : served) factors[action_kind(*suite)] = Engine::cost_in_self_tests(*suite);
  if (const auto key = PrivateKey::generate(*served.front(), random); !key) return key.error();

  std::vector<batcher::Estimate> estimates(kind_count());
  for (const Field& field : fields()) {
    // The first field's test covers the formulas, which a large field's leaves out.
    if (field.index > 0 && std::ranges::count(served, &field, &Suite::field) == 0) continue;
    const auto times = timed_self_tests(engine, field, random);
    if (!times) return times.error();
    estimates[validation_kind(field)] = scaled(*times, Engine::cost_in_self_tests(field));
    for (const Suite* suite : served) {
      if (suite->field == &field) estimates[action_kind(*suite)] = scaled(*times, factors[action_kind(*suite)]);
    }
  }
  return estimates;
}

}  // namespace csidh::service
