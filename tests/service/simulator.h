// The dispatcher with simulated workers and time, and a toy in place of the group action.
#pragma once

#include <map>

#include "daemon/service/dispatcher.h"
#include "tests/service/messages.h"
#include "tests/support/seeded_random.h"

namespace csidh::test {

using namespace std::chrono_literals;

/// The toy's public key is the private key's exponents, and its shared curve is their complement.
inline Bytes toy_action(const PrivateKey& key, bool on_base_curve) {
  Bytes curve(key.suite().field->bytes);
  for (std::size_t i = 0; i < key.exponents().size(); ++i) {
    curve[i % curve.size()] += (on_base_curve ? key.exponents()[i] : ~key.exponents()[i]) * (1 + i / curve.size() * 16);
  }
  return curve;
}

/// A peer's key is valid unless it begins with this.
inline constexpr std::uint8_t kBadPeer = 0xbd;

class Simulator {
 public:
  explicit Simulator(service::Settings chosen, std::uint64_t seed = 1) : settings(std::move(chosen)), random(seed) {
    std::vector<batcher::Estimate> estimates;
    for (const Suite& suite : suites()) {
      settings.suites.push_back(&suite);
      estimates.push_back({cost(suite, Path::single), {{kLanes, cost(suite, Path::batched)}}});
    }
    estimates.resize(suites().size() + fields().size(), {1ms, {{kLanes, 2ms}}});
    dispatcher = *service::Dispatcher::create(settings, estimates, now);
    workers.resize(settings.workers);
  }

  static std::chrono::milliseconds cost(const Suite& suite, Path path) {
    return (path == Path::batched ? 35ms : 10ms) * (suite.field->bytes / 64) * (suite.field->bytes / 64);
  }

  service::RequestId submit(Call call, ByteView message, const service::Caller& caller = local_caller(),
                            std::optional<std::chrono::milliseconds> timeout = {}) {
    const service::Request request{next_id++, call, message, timeout ? std::optional(now + *timeout) : std::nullopt};
    dispatcher->submit(caller, request, service::read_order(call, message, caller, keyring, settings.suites), now);
    return request.id;
  }

  /// Each worker does a millisecond of work.
  void tick() {
    for (auto& work : workers) {
      if (!work) work = dispatcher->next(now);
    }
    now += 1ms;
    for (auto& work : workers) {
      if (!work) continue;
      perform(*work);
      work = dispatcher->exchange(std::move(work), {1ms, 1ms}, now);
    }
    for (service::Reply& reply : dispatcher->take_replies(now)) {
      if (!replies.emplace(reply.id, std::move(reply.message)).second) FAIL("a request was answered twice");
    }
  }

  const Result<SecretBytes>& await(service::RequestId id) {
    for (int ticks = 0; !replies.contains(id); tick()) {
      if (++ticks > 100'000) FAIL("a request was never answered");
    }
    return replies.at(id);
  }

  void settle() {
    for (int ticks = 0; ticks == 0 || busy(); tick()) {
      if (++ticks > 100'000) FAIL("the workers never came to rest");
    }
  }

  [[nodiscard]] bool busy() const {
    return dispatcher->has_work(now) || std::ranges::any_of(workers, [](const auto& work) { return work != nullptr; });
  }

  [[nodiscard]] service::Snapshot snapshot() const { return dispatcher->snapshot(now); }

  service::Settings settings;
  SeededRandom random;
  service::Time now{1h};
  service::Keyring keyring;
  std::unique_ptr<service::Dispatcher> dispatcher;
  std::vector<std::unique_ptr<service::Work>> workers;
  std::map<service::RequestId, Result<SecretBytes>> replies;
  service::RequestId next_id = 1;
  std::optional<Error> next_failure;

 private:
  /// Only the engine makes valid curves, so a peer's is the base curve of another field, which tells the two apart.
  static ValidCurve toy_curve(const Field& field) { return ValidCurve::base(fields()[(field.index + 1) % 2]); }

  void perform(service::Work& work) {
    work.failure = std::exchange(next_failure, {});
    const bool acts = work.stage == service::Work::Stage::act;
    work.done = work.failure || !acts || work.time_spent + 1.5ms > cost(*work.suite, work.path);
    if (!work.done || work.failure) return;
    if (acts && work.lanes.size() > (work.path == Path::batched ? kLanes : 1)) FAIL("too many lanes");
    for (service::Lane& lane : work.lanes) {
      if (!lane.peer.empty() && lane.peer.front() == kBadPeer) {
        lane.refusal = Error{Code::invalid_argument, "NOT_SUPERSINGULAR", ""};
        continue;
      }
      if (!lane.peer.empty()) lane.curve = toy_curve(*work.suite->field);
      if (lane.draws_key) lane.key = *PrivateKey::generate(*work.suite, random);
      if (!acts) continue;
      const Bytes curve = toy_action(lane.key.value(), &lane.curve.value().field() == work.suite->field);
      lane.result.assign(curve.begin(), curve.end());
    }
  }
};

}  // namespace csidh::test
