#include "tools/load/workload.h"

#include <set>
#include <utility>

#include "daemon/groupaction/exchange.h"

namespace csidh::load {
namespace {

constexpr std::size_t kInputs = kLanes;
constexpr std::size_t kMaxSamples = 2 * kLanes;

}  // namespace

Result<Workload> Workload::prepare(const Engine& engine, const Suite& suite, Call call) {
  Workload workload(engine, suite, call);
  if (Status made = workload.make_keys(); !made) return made.error();
  if (Status made = workload.make_requests(); !made) return made.error();
  return workload;
}

Status Workload::make_keys() {
  while (inputs_.size() < kInputs) {
    auto key = PrivateKey::generate(*suite_, random_);
    if (!key) return key.error();
    inputs_.push_back({std::move(*key)});
  }
  if (call_ == Call::generate_key_pair) return Ok{};

  const ValidCurve base = ValidCurve::base(*suite_->field);
  std::vector<Task> tasks;
  tasks.reserve(kInputs);
  for (const Input& input : inputs_) tasks.push_back({&input.key, &base});
  const auto curves = act(engine_, tasks, random_);
  if (!curves) return curves.error();
  for (std::size_t i = 0; i < kInputs; ++i) inputs_[i].public_key = publish((*curves)[i]);
  return Ok{};
}

Status Workload::make_requests() {
  const std::string suite(suite_->name);
  if (call_ != Call::derive) {
    for (Input& input : inputs_) {
      if (call_ == Call::generate_key_pair) input.request = client::generate_key_pair(suite);
      if (call_ == Call::encapsulate) input.request = client::encapsulate(suite, input.public_key);
      if (call_ == Call::validate) input.request = client::validate(suite, input.public_key);
    }
    return Ok{};
  }

  // Each key meets the next. The answer is worked out from the other side, so that a wrong engine disagrees with
  // itself.
  std::vector<ValidCurve> curves;
  std::vector<Task> tasks;
  curves.reserve(kInputs);
  for (std::size_t i = 0; i < kInputs; ++i) {
    Input& input = inputs_[i];
    const Input& peer = inputs_[(i + 1) % kInputs];
    const SecretBytes private_key = input.key.encode();
    input.request = client::derive(suite, {private_key}, peer.public_key);
    auto curve = engine_.validate(*suite_->field, input.public_key, random_);
    if (!curve) return curve.error();
    tasks.push_back({&peer.key, &curves.emplace_back(std::move(*curve))});
  }
  auto shared = act(engine_, tasks, random_);
  if (!shared) return shared.error();
  for (std::size_t i = 0; i < kInputs; ++i) inputs_[i].shared_curve = std::move((*shared)[i]);
  return Ok{};
}

// These keys protect nothing, so they are compared in variable time.
void Workload::check(Ticket ticket, ByteView answer) {
  const Input& input = inputs_[ticket % inputs_.size()];
  if (call_ == Call::derive) {
    const auto curve = client::parse_shared_curve(answer);
    tally_.count(curve && *curve == input.shared_curve);
  } else if (call_ == Call::validate) {
    const auto verdict = client::parse_verdict(answer);
    tally_.count(verdict && verdict->valid);
  } else if (auto sample = read_sample(input, answer); sample && sample->fresh_curve.size() == suite_->field->bytes) {
    keep(std::move(*sample));
  } else {
    tally_.count(false);
  }
}

std::optional<Workload::Sample> Workload::read_sample(const Input& input, ByteView answer) const {
  if (call_ == Call::encapsulate) {
    auto reply = client::parse_encapsulated(answer);
    if (!reply || reply->shared_secret.size() != kKemSecretBytes) return std::nullopt;
    return Sample{input.key, std::move(reply->ciphertext), input.public_key, std::move(reply->shared_secret)};
  }
  auto pair = client::parse_key_pair(answer);
  auto key = pair ? PrivateKey::parse(*suite_, pair->private_key) : pair.error();
  if (!key) return std::nullopt;
  return Sample{std::move(*key), std::move(pair->public_key)};
}

/// Reservoir sampling: every answer of the stage is equally likely to be checked.
void Workload::keep(Sample sample) {
  const std::uint64_t place = std::uniform_int_distribution<std::uint64_t>(0, samples_seen_++)(chooser_);
  if (samples_.size() < kMaxSamples) {
    samples_.push_back(std::move(sample));
  } else if (place < kMaxSamples) {
    samples_[place] = std::move(sample);
  }
}

Status Workload::check_samples() {
  const bool is_kem = call_ == Call::encapsulate;
  std::set<Bytes> seen;
  std::vector<const Sample*> plausible;
  std::vector<ValidCurve> curves;
  std::vector<Task> tasks;
  curves.reserve(samples_.size());
  for (const Sample& sample : samples_) {
    auto curve =
        is_kem ? engine_.validate(*suite_->field, sample.fresh_curve, random_) : ValidCurve::base(*suite_->field);
    if (!curve && curve.error().code != Code::invalid_argument) return curve.error();
    // A key that comes twice is not fresh.
    if (curve && seen.insert(sample.fresh_curve).second) {
      plausible.push_back(&sample);
      tasks.push_back({&sample.key, &curves.emplace_back(std::move(*curve))});
    } else {
      tally_.count(false);
    }
  }
  if (tasks.empty()) return Ok{};

  const auto reached = act(engine_, tasks, random_);
  if (!reached) return reached.error();
  for (std::size_t i = 0; i < plausible.size(); ++i) {
    const Sample& sample = *plausible[i];
    if (!is_kem) {
      tally_.count(std::ranges::equal((*reached)[i], sample.fresh_curve));
      continue;
    }
    const auto secret = kem_secret((*reached)[i], sample.fresh_curve, sample.recipient);
    if (!secret) return secret.error();
    tally_.count(*secret == sample.shared_secret);
  }
  return Ok{};
}

Result<Tally> Workload::settle() {
  if (Status checked = check_samples(); !checked) return checked.error();
  samples_.clear();
  samples_seen_ = 0;
  return std::exchange(tally_, {});
}

}  // namespace csidh::load
