// What the engine's tests share.
#pragma once

#include "daemon/groupaction/operation.h"
#include "tests/support/backends.h"
#include "tests/support/catch.h"
#include "tests/support/data.h"
#include "tests/support/seeded_random.h"

namespace csidh::test {

template <class T>
std::string reason_of(const Result<T>& result) {
  return result ? "accepted" : std::string(name_of(result.error().reason));
}

inline Result<Operation> computed(const Engine& engine, Operation operation, Random& random) {
  if (const Status done = compute(engine, {&operation, 1}, random); !done) return done.error();
  return operation;
}

inline Result<Bytes> public_key_of(const Engine& engine, const PrivateKey& key, Random& random) {
  const auto done = computed(engine, {Operation::Kind::get_public_key, &key.suite(), key}, random);
  return done ? Result(done->public_key) : done.error();
}

/// With `public_key`, it decapsulates.
inline Result<SecretBytes> derive(const Engine& engine, const PrivateKey& key, const Bytes& peer, Random& random,
                                  const Bytes& public_key = {}) {
  const auto kind = public_key.empty() ? Operation::Kind::derive : Operation::Kind::decapsulate;
  const auto done = computed(engine, {kind, &key.suite(), key, "", peer, public_key}, random);
  return done ? Result(done->secret) : done.error();
}

inline Result<Operation> encapsulate(const Engine& engine, const Suite& suite, const Bytes& peer, Random& random) {
  return computed(engine, {.kind = Operation::Kind::encapsulate, .suite = &suite, .peer = peer}, random);
}

/// A key, a curve, and where the action must end.
struct Case {
  PrivateKey key;
  ValidCurve curve;
  std::string expected;
};

inline Case derivation(const Suite& suite, const Exchange& exchange) {
  static const Backend kPortable = backend_named("portable");
  SeededRandom random(1);
  return {*PrivateKey::parse(suite, exchange.private_key),
          *Engine(kPortable).validate(*suite.field, exchange.peer_public_key, random), to_hex(exchange.shared_curve)};
}

inline Case key_generation(const Suite& suite, const Exchange& exchange) {
  return {*PrivateKey::parse(suite, exchange.private_key), ValidCurve::base(*suite.field), to_hex(exchange.public_key)};
}

inline std::vector<Task> tasks_of(std::span<const Case> cases) {
  std::vector<Task> tasks;
  for (const Case& each : cases) tasks.push_back({&each.key, &each.curve});
  return tasks;
}

/// Runs all the cases on this path, as many at a time as it takes.
inline void check_cases(const Engine& engine, std::span<const Case> cases, Path path, Random& random,
                        Method method = Method::combined) {
  while (!cases.empty()) {
    const auto some = cases.first(std::min(cases.size(), path == Path::batched ? kLanes : 1));
    const auto action = engine.start(tasks_of(some), path, method);
    REQUIRE(action->finish(random));
    for (std::size_t lane = 0; lane < some.size(); ++lane) {
      CAPTURE(engine.backend(), some[lane].key.suite().name, path, method, lane);
      REQUIRE(to_hex(action->result(lane)) == some[lane].expected);
    }
    cases = cases.subspan(some.size());
  }
}

}  // namespace csidh::test
