// The hashing around the isogenies. Receivers walk on side 3, and senders on side 2.
#include "research/sike/kem.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "lib/base/thread.h"

namespace csidh::sike {
namespace {

using Gives = Walk::Gives;

constexpr TwoIsogenies kWays[] = {TwoIsogenies::in_turn, TwoIsogenies::lanes, TwoIsogenies::threads};

SecretBytes shake256(std::size_t size, ByteView first, ByteView second) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  SecretBytes out(size);
  // Only a lack of memory can make it fail, which ends this program anywhere else too.
  INVARIANT(context && EVP_DigestInit_ex(context.get(), EVP_shake256(), nullptr) == 1 &&
            EVP_DigestUpdate(context.get(), first.data(), first.size()) == 1 &&
            EVP_DigestUpdate(context.get(), second.data(), second.size()) == 1 &&
            EVP_DigestFinalXOF(context.get(), out.data(), out.size()) == 1);
  return out;
}

}  // namespace

std::vector<ByteView> slices_of(std::span<const ByteView> list, std::size_t offset, std::size_t size) {
  std::vector<ByteView> slices;
  for (const ByteView bytes : list) {
    INVARIANT(offset + size <= bytes.size());
    slices.push_back(bytes.subspan(offset, size));
  }
  return slices;
}

SecretBytes Kem::hash(ByteView first, ByteView second) const {
  return shake256(parameters_.message_bytes, first, second);
}

SecretBytes Kem::masked(ByteView text, ByteView invariant) const {
  SecretBytes out = hash(invariant);
  for (std::size_t i = 0; i < out.size(); ++i) out[i] ^= text[i];
  return out;
}

// The ladder ignores the bits beyond the scalar's.
SecretBytes Kem::scalar_for(ByteView message, ByteView public_key) const {
  return shake256(parameters_.scalar_bytes(2), message, public_key);
}

Walk& Kem::walk(unsigned side, Gives gives, std::size_t threads) {
  const fp::Arithmetic* arithmetic = gives == Gives::both ? machine_.two_lanes : machine_.arithmetic;
  INVARIANT(arithmetic != nullptr);
  return walks_.try_emplace({side, gives, threads}, *arithmetic, parameters_, side, gives, threads, machine_.clock)
      .first->second;
}

double Kem::encapsulation_cost(TwoIsogenies way, std::size_t threads) {
  if (way == TwoIsogenies::lanes) {
    if (machine_.two_lanes == nullptr) return std::numeric_limits<double>::infinity();
    return walk(2, Gives::both, 1).modelled_cost(threads);
  }
  const Walk &own = walk(2, Gives::public_key, 1), &shared = walk(2, Gives::invariant, 1);
  if (way == TwoIsogenies::in_turn) return own.modelled_cost(threads) + shared.modelled_cost(threads);
  if (threads == 1) return std::numeric_limits<double>::infinity();
  return std::max(own.modelled_cost(threads - threads / 2), shared.modelled_cost(threads / 2));
}

TwoIsogenies Kem::two_isogenies() {
  if (!two_isogenies_) {
    two_isogenies_ = std::ranges::min(kWays, {}, [&](auto way) { return encapsulation_cost(way, machine_.threads); });
  }
  return *two_isogenies_;
}

OperationCosts Kem::modelled_costs(std::size_t threads) {
  const auto cost = [&](unsigned side, Gives gives) { return walk(side, gives, 1).modelled_cost(threads); };
  double encapsulation = std::numeric_limits<double>::infinity();
  for (const TwoIsogenies way : kWays) encapsulation = std::min(encapsulation, encapsulation_cost(way, threads));
  return {cost(3, Gives::public_key), encapsulation, cost(3, Gives::invariant) + cost(2, Gives::public_key)};
}

Result<std::vector<SecretBytes>> Kem::generate(std::span<const ByteView> seeds) {
  auto keys = walk(3, Gives::public_key, machine_.threads)
                  .run(slices_of(seeds, parameters_.message_bytes, parameters_.scalar_bytes(3)));
  for (std::size_t i = 0; keys && i < seeds.size(); ++i) {
    (*keys)[i].insert((*keys)[i].begin(), seeds[i].begin(), seeds[i].end());
  }
  return keys;
}

// Gives each job's public key, and then its invariant.
Result<std::vector<SecretBytes>> Kem::both_isogenies(std::span<const ByteView> scalars,
                                                     std::span<const ByteView> public_keys) {
  const std::size_t threads = machine_.threads;
  if (two_isogenies() == TwoIsogenies::lanes) {
    auto lanes = walk(2, Gives::both, threads)
                     .run(std::array{scalars[0], scalars[0]}, std::array{parameters_.basis(2), public_keys[0]});
    if (!lanes) return lanes;
    std::copy_n(lanes->front().begin(), parameters_.public_key_bytes(), lanes->back().begin());
    return std::vector<SecretBytes>{std::move(lanes->back())};
  }

  const bool at_once = two_isogenies() == TwoIsogenies::threads;
  Walk& own = walk(2, Gives::public_key, at_once ? threads - threads / 2 : threads);
  Walk& shared = walk(2, Gives::invariant, at_once ? threads / 2 : threads);
  Result<std::vector<SecretBytes>> invariants = std::vector<SecretBytes>();
  const auto find_invariants = [&] { invariants = shared.run(scalars, public_keys); };
  auto helper = at_once ? Thread::start("shared", kStackBytes, find_invariants) : std::unique_ptr<Thread>();
  if (!helper) return helper.error();
  auto both = own.run(scalars);
  at_once ? helper->reset() : find_invariants();
  if (!invariants) return invariants;
  for (std::size_t i = 0; both && i < scalars.size(); ++i) {
    (*both)[i].insert((*both)[i].end(), (*invariants)[i].begin(), (*invariants)[i].end());
  }
  return both;
}

Result<std::vector<Encapsulation>> Kem::encapsulate(std::span<const ByteView> public_keys,
                                                    std::span<const ByteView> messages) {
  std::vector<SecretBytes> scalars;
  for (std::size_t i = 0; i < messages.size(); ++i) scalars.push_back(scalar_for(messages[i], public_keys[i]));
  const auto both = both_isogenies(views_of(scalars), public_keys);
  if (!both) return both.error();

  std::vector<Encapsulation> results;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const ByteView walked = (*both)[i], own_key = walked.first(parameters_.public_key_bytes());
    const SecretBytes hidden = masked(messages[i], walked.subspan(own_key.size()));
    Bytes ciphertext(own_key.begin(), own_key.end());
    ciphertext.insert(ciphertext.end(), hidden.begin(), hidden.end());
    results.push_back({ciphertext, hash(messages[i], ciphertext)});
  }
  return results;
}

Result<std::vector<SecretBytes>> Kem::decapsulate(std::span<const ByteView> secret_keys,
                                                  std::span<const ByteView> ciphertexts) {
  const std::size_t key_bytes = parameters_.public_key_bytes();
  auto invariants = walk(3, Gives::invariant, machine_.threads)
                        .run(slices_of(secret_keys, parameters_.message_bytes, parameters_.scalar_bytes(3)),
                             slices_of(ciphertexts, 0, key_bytes));
  if (!invariants) return invariants;

  std::vector<SecretBytes> messages, scalars, secrets;
  for (std::size_t i = 0; i < ciphertexts.size(); ++i) {
    messages.push_back(masked(ciphertexts[i].subspan(key_bytes), (*invariants)[i]));
    scalars.push_back(scalar_for(messages[i], secret_keys[i].subspan(parameters_.seed_bytes())));
  }
  auto expected = walk(2, Gives::public_key, machine_.threads).run(views_of(scalars));
  if (!expected) return expected;

  // Unless the message leads to this very ciphertext, the key's fallback message takes its place.
  for (std::size_t i = 0; i < ciphertexts.size(); ++i) {
    const Mask changed = ~Mask::is_zero(CRYPTO_memcmp((*expected)[i].data(), ciphertexts[i].data(), key_bytes));
    SecretBytes& message = messages[i];
    for (std::size_t j = 0; j < message.size(); ++j) message[j] ^= (message[j] ^ secret_keys[i][j]) & changed.word();
    secrets.push_back(hash(message, ciphertexts[i]));
  }
  return secrets;
}

}  // namespace csidh::sike
