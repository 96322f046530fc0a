#include "daemon/service/self_test.h"

#include <algorithm>

#include "daemon/service/ledger.h"
#include "lib/base/cpu.h"

namespace csidh::service {
namespace {

Result<Seconds> timed_self_test(const Engine& engine, const Field& field, std::size_t lanes, Random& random) {
  const Seconds before = thread_cpu_time();
  if (const Status passed = engine.self_test(field, lanes, random); !passed) return passed.error();
  return Seconds(thread_cpu_time()) - before;
}

}  // namespace

Result<std::vector<batcher::Estimate>> self_test(const Engine& engine, std::span<const Suite* const> served,
                                                 Random& random) {
  // The engine builds its tables, and OpenSSL its generator, on first use. That must not be timed.
  std::vector<double> factors(suites().size());
  for (const Suite* suite : served) factors[suite->index()] = Engine::cost_in_self_tests(*suite);
  if (const auto key = PrivateKey::generate(*served.front(), random); !key) return key.error();

  std::vector<batcher::Estimate> estimates(suites().size() + fields().size());
  for (const Field& field : fields()) {
    if (std::ranges::count(served, &field, &Suite::field) == 0) continue;
    batcher::Estimate& test = estimates[validation_kind(field)];
    for (const std::size_t lanes : engine.widths(field)) {
      const auto cpu = timed_self_test(engine, field, lanes, random);
      if (!cpu) return cpu.error();
      if (lanes == 1) {
        test.single = *cpu;
      } else {
        test.batches.push_back({lanes, *cpu});
      }
    }
  }
  for (const Suite* suite : served) {
    batcher::Estimate& action = estimates[action_kind(*suite)] = estimates[validation_kind(*suite->field)];
    action.single *= factors[suite->index()];
    for (auto& batch : action.batches) batch.cpu *= factors[suite->index()];
  }
  return estimates;
}

}  // namespace csidh::service
