#include "tools/csidhctl/calculator.h"

#include "daemon/groupaction/exchange.h"

namespace csidh::ctl {
namespace {

class Local final : public Calculator {
 public:
  explicit Local(const Engine& engine) : engine_(engine) {}

  Result<PrivateKey> generate(const Suite& suite) override { return PrivateKey::generate(suite, random_); }

  Result<keyfile::PublicKey> public_key(const OwnKey& key) override {
    auto bytes = public_key_of(engine_, std::get<PrivateKey>(key), random_);
    if (!bytes) return bytes.error();
    return keyfile::PublicKey{suite_of(key)->field, std::move(*bytes)};
  }

  Result<SecretBytes> derive(const OwnKey& key, const keyfile::PublicKey& peer) override {
    return csidh::derive(engine_, std::get<PrivateKey>(key), peer.bytes, random_);
  }

  Status validate(const keyfile::PublicKey& key, const Suite* /*suite*/) override {
    const auto curve = engine_.validate(*key.field, key.bytes, random_);
    return curve ? Status(Ok{}) : curve.error();
  }

 private:
  Engine engine_;
  SystemRandom random_;
};

/// An OwnKey as requests carry it.
struct WireKey {
  explicit WireKey(const OwnKey& own) {
    if (const Suite* known = suite_of(own)) suite = known->name;
    if (const auto* held = std::get_if<HeldKey>(&own)) name = held->name;
    if (const auto* key = std::get_if<PrivateKey>(&own)) bytes = key->encode();
  }

  [[nodiscard]] client::Key key() const { return {bytes, name}; }

  std::string suite, name;
  SecretBytes bytes;
};

class Remote final : public Calculator {
 public:
  Remote(std::unique_ptr<client::Channel> channel, std::chrono::milliseconds timeout)
      : channel_(std::move(channel)), timeout_(timeout) {}

  Result<PrivateKey> generate(const Suite& suite) override {
    const auto pair = channel_->call(client::generate_key_pair(std::string(suite.name)), timeout_);
    if (!pair) return pair.error();
    return PrivateKey::parse(suite, pair->private_key);
  }

  Result<keyfile::PublicKey> public_key(const OwnKey& key) override {
    const WireKey wire(key);
    auto reply = channel_->call(client::get_public_key(wire.suite, wire.key()), timeout_);
    if (!reply) return reply.error();
    const auto suite = find_suite(wire.suite.empty() ? reply->suite : wire.suite);
    if (!suite) return suite.error();
    const Field* field = (*suite)->field;
    if (reply->public_key.size() != field->bytes) return bad_reply("the public key has the wrong length");
    return keyfile::PublicKey{field, std::move(reply->public_key)};
  }

  Result<SecretBytes> derive(const OwnKey& key, const keyfile::PublicKey& peer) override {
    const WireKey wire(key);
    auto curve = channel_->call(client::derive(wire.suite, wire.key(), peer.bytes), timeout_);
    if (curve && curve->size() != peer.field->bytes) return bad_reply("the shared curve has the wrong length");
    return curve;
  }

  Status validate(const keyfile::PublicKey& key, const Suite* suite) override {
    // Any suite of the key's field will do, but the daemon may not serve them all.
    Status outcome = Ok{};
    for (const Suite& candidate : suites()) {
      if (suite ? suite != &candidate : candidate.field != key.field) continue;
      const auto verdict = channel_->call(client::validate(std::string(candidate.name), key.bytes), timeout_);
      outcome = verdict ? verdict->status() : verdict.error();
      if (outcome || outcome.error().reason != "UNKNOWN_SUITE") break;
    }
    return outcome;
  }

 private:
  std::unique_ptr<client::Channel> channel_;
  std::chrono::milliseconds timeout_;
};

}  // namespace

const Suite* suite_of(const OwnKey& key) {
  const auto* held = std::get_if<HeldKey>(&key);
  return held ? held->suite : &std::get<PrivateKey>(key).suite();
}

std::unique_ptr<Calculator> local_calculator(const Engine& engine) { return std::make_unique<Local>(engine); }

std::unique_ptr<Calculator> remote_calculator(std::unique_ptr<client::Channel> channel,
                                              std::chrono::milliseconds timeout) {
  return std::make_unique<Remote>(std::move(channel), timeout);
}

}  // namespace csidh::ctl
