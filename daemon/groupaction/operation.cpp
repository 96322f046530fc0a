#include "daemon/groupaction/operation.h"

#include <openssl/evp.h>

#include <algorithm>

#include "daemon/groupaction/timing_mode.h"
#include "lib/base/declassify.h"
#include "lib/base/shared.h"

namespace csidh {
namespace {

void hash_shared_curve(Operation& kem, OSSL_LIB_CTX* library) {
  const bool sends = kem.kind == Operation::Kind::encapsulate;
  kem.settle(kem.secret,
             kem_secret(kem.secret, sends ? kem.public_key : kem.peer, sends ? kem.peer : kem.public_key, library));
}

}  // namespace

bool Computation::prepare(Random& random) {
  if (!validation_) {
    std::vector<ByteView> peers;
    for (Operation& operation : operations_) {
      if (operation.error || !operation.lacks_verdict()) continue;
      unchecked_.push_back(&operation);
      peers.emplace_back(operation.peer);
    }
    if (!peers.empty()) {
      const Field& field = *unchecked_.front()->suite->field;
      validation_.emplace(engine_.backend_for(field), field, peers);
    }
  }
  if (validation_) {
    if (!validation_->step(random)) return false;
    auto verdicts = validation_->take_answers();
    for (std::size_t i = 0; i < verdicts.size(); ++i)
      unchecked_[i]->settle(unchecked_[i]->valid_peer, std::move(verdicts[i]));
  }
  for (Operation& operation : operations_) {
    if (!operation.error && operation.lacks_key())
      operation.settle(operation.key, PrivateKey::generate(*operation.suite, random));
    if (!operation.error && operation.lacks_public_key()) waiting_.push_back({&operation, true});
  }
  // The public keys stay together, since a batch that has only the base curve begins with a stored point.
  for (Operation& operation : operations_) {
    if (!operation.error && operation.agrees()) waiting_.push_back({&operation, false});
  }
  prepared_ = true;
  return true;
}

bool Computation::step(Random& random) {
  if (!prepared_) return prepare(random) && waiting_.empty();
  if (!action_) start_action();
  if (const Status stepped = action_->step(random); !stepped) {
    for (const auto* lanes : {&running_, &waiting_}) {
      for (const Lane& lane : *lanes) lane.operation->error = stepped.error();
    }
    return true;
  }
  if (action_->done()) collect_results();
  return !action_ && waiting_.empty();
}

void Computation::start_action() {
  const Field& field = *waiting_.front().operation->suite->field;
  const Path path = path_.value_or(engine_.path_for(field, waiting_.size()));
  const auto end =
      waiting_.begin() + std::min<std::ptrdiff_t>(std::ssize(waiting_), path == Path::batched ? kLanes : 1);
  running_.assign(waiting_.begin(), end);
  waiting_.erase(waiting_.begin(), end);

  const ValidCurve base = ValidCurve::base(field);
  std::vector<Task> tasks;
  for (const auto& [operation, from_base_curve] : running_) {
    tasks.push_back({&*operation->key, from_base_curve ? &base : &*operation->valid_peer});
  }
  action_ = engine_.start(tasks, path);
}

// An operation's public key comes before its shared curve, so the hash has both.
void Computation::collect_results() {
  for (std::size_t lane = 0; lane < running_.size(); ++lane) {
    Operation& operation = *running_[lane].operation;
    SecretBytes curve = action_->result(lane);
    if (running_[lane].from_base_curve) {
      // Public: a key's action on the base curve is its public key.
      declassify_memory(curve.data(), curve.size());
      operation.public_key.assign(curve.begin(), curve.end());
    } else {
      operation.secret = std::move(curve);
      if (operation.is_kem()) hash_shared_curve(operation, library_);
    }
  }
  action_.reset();
}

Status compute(const Engine& engine, std::span<Operation> operations, Random& random) {
  for (Computation computation(engine, operations); !computation.step(random);) {
  }
  const auto failed = std::ranges::find_if(operations, [](const Operation& each) { return each.error.has_value(); });
  return failed == operations.end() ? Ok{} : failed->status();
}

Result<SecretBytes> kem_secret(ByteView shared_curve, ByteView ciphertext, ByteView recipient_public_key,
                               OSSL_LIB_CTX* library) {
  const groupaction::DataIndependentTiming timing;
  SecretBytes input, secret(kKemSecretBytes);
  for (const ByteView part : {bytes_of("csidhd kem v1"), shared_curve, ciphertext, recipient_public_key}) {
    input.insert(input.end(), part.begin(), part.end());
  }
  const auto lock = hold_off_forks(library);
  const int hashed = EVP_Q_digest(library, "SHA3-256", nullptr, input.data(), input.size(), secret.data(), nullptr);
  wipe_stack(4096);  // Keccak's state, from which the input can be worked out.
  if (hashed != 1) return Error{Reason::hash_failed, "OpenSSL could not compute SHA3-256"};
  return secret;
}

}  // namespace csidh
