// SIKE's key generation, encapsulation and decapsulation, as in round 3 without compression. SIKE is broken.
#pragma once

#include <map>
#include <optional>

#include "research/sike/walk.h"

namespace csidh::sike {

/// How an encapsulation runs its two isogenies, which share their scalar.
enum class TwoIsogenies { in_turn, lanes, threads };

struct Machine {
  const fp::Arithmetic* arithmetic;  ///< One lane for each job.
  const fp::Arithmetic* two_lanes;   ///< For TwoIsogenies::lanes, which only a lone job can use. May be null.
  std::size_t threads;
  Clock clock;
};

struct Encapsulation {
  Bytes ciphertext;
  SecretBytes secret;
};

/// By the machine's clock.
struct OperationCosts {
  double generate, encapsulate, decapsulate;
};

/// Each call takes from one job up to `lanes()`, whose inputs have the lengths that Parameters gives. The first call of
/// a kind also measures and plans.
class Kem {
 public:
  /// Without `two_isogenies`, it takes the way whose schedules cost least.
  Kem(const Parameters& parameters, const Machine& machine, std::optional<TwoIsogenies> two_isogenies = {})
      : parameters_(parameters), machine_(machine), two_isogenies_(two_isogenies) {}

  [[nodiscard]] std::size_t lanes() const { return machine_.arithmetic->lanes; }
  TwoIsogenies two_isogenies();
  /// What the schedules of one call would cost on so many threads.
  OperationCosts modelled_costs(std::size_t threads);

  /// Gives the secret keys.
  Result<std::vector<SecretBytes>> generate(std::span<const ByteView> seeds);
  Result<std::vector<Encapsulation>> encapsulate(std::span<const ByteView> public_keys,
                                                 std::span<const ByteView> messages);
  Result<std::vector<SecretBytes>> decapsulate(std::span<const ByteView> secret_keys,
                                               std::span<const ByteView> ciphertexts);

 private:
  Walk& walk(unsigned side, Walk::Gives gives, std::size_t threads);
  double encapsulation_cost(TwoIsogenies way, std::size_t threads);
  Result<std::vector<SecretBytes>> both_isogenies(std::span<const ByteView> scalars,
                                                  std::span<const ByteView> public_keys);
  [[nodiscard]] SecretBytes hash(ByteView first, ByteView second = {}) const;
  [[nodiscard]] SecretBytes masked(ByteView text, ByteView invariant) const;
  [[nodiscard]] SecretBytes scalar_for(ByteView message, ByteView public_key) const;

  const Parameters& parameters_;
  const Machine machine_;
  std::optional<TwoIsogenies> two_isogenies_;
  std::map<std::tuple<unsigned, Walk::Gives, std::size_t>, Walk> walks_;
};

/// A view of each.
template <class List>
std::vector<ByteView> views_of(const List& list) {
  return {list.begin(), list.end()};
}

/// The same bytes of each.
std::vector<ByteView> slices_of(std::span<const ByteView> list, std::size_t offset, std::size_t size);

}  // namespace csidh::sike
