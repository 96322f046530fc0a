#include "provider/local.h"

#include <poll.h>

#include "daemon/groupaction/exchange.h"

namespace csidh::provider {

Progress Local::advance(Clock::time_point now) {
  if (!deadline_) {
    if (const Status joined = turn_.join(on_event_loop_); !joined) return joined.error();
    deadline_ = now + work_.group.local_timeout;
  }
  if (!stack_ && turn_.granted()) {
    stack_.emplace();
    // With one deadline for both, a long queue would start each job just in time to drop it.
    deadline_ = now + work_.group.local_timeout;
  }
  if (now >= *deadline_) {
    return Error{Code::deadline_exceeded, "TIMED_OUT",
                 stack_ ? "computing in process took too long" : "the wait to compute in process took too long"};
  }
  if (!stack_) return Wait{*deadline_, turn_.descriptor(), POLLIN};

  Progress progress;
  stack_->run([&] { progress = compute_slice(); });
  return progress;
}

Progress Local::compute_slice() {
  const Clock::time_point end = Clock::now() + kSlice;
  if (!key_) {
    if (const Status prepared = prepare(); !prepared) return prepared.error();
  }
  while (reached_.size() < starts_.size()) {
    if (Clock::now() >= end) return Wait{end};
    if (!action_) {
      const Task task{&*key_, &starts_[reached_.size()]};
      action_ = engine_->start({&task, 1}, Path::single);
    }
    if (const Status stepped = action_->step(random_); !stepped) return stepped.error();
    if (action_->done()) reached_.push_back(std::exchange(action_, nullptr)->result(0));
  }
  return conclude();
}

Status Local::prepare() {
  const Suite& suite = *work_.group.suite;
  const bool decapsulating = work_.kind == Work::Kind::decapsulate;
  const auto engine = Engine::create();
  if (!engine) return engine.error();
  engine_ = *engine;

  if (!decapsulating) starts_.push_back(ValidCurve::base(*suite.field));
  if (work_.kind != Work::Kind::generate) {
    auto peer = engine->validate(*suite.field, decapsulating ? work_.ciphertext : work_.public_key, random_);
    if (!peer) return peer.error();
    starts_.push_back(std::move(*peer));
  }

  auto key = decapsulating ? PrivateKey::parse(suite, work_.private_key) : PrivateKey::generate(suite, random_);
  if (!key) return key.error();
  key_ = std::move(*key);
  return Ok{};
}

Progress Local::conclude() {
  Bytes share = work_.kind == Work::Kind::decapsulate ? work_.ciphertext : publish(reached_.front());
  if (work_.kind == Work::Kind::generate) return Answer{std::move(share), key_->encode()};

  auto secret = kem_secret(reached_.back(), share, work_.public_key, library_);
  if (!secret) return secret.error();
  return Answer{std::move(share), std::move(*secret)};
}

}  // namespace csidh::provider
