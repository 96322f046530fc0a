// One key space's single-use key pairs, made ahead of the handshakes that need them.
#pragma once

#include <optional>
#include <vector>

#include "daemon/batcher/types.h"
#include "daemon/groupaction/private_key.h"

namespace csidh::service {

using batcher::Time;

/// An unused key is wiped at this age, and refilling stops this long after the last demand.
inline constexpr std::chrono::minutes kPooledKeyLife(5);

struct PooledKey {
  PrivateKey key;
  Bytes public_key;
  Time made;
};

class KeyPool {
 public:
  explicit KeyPool(const Suite& suite) : suite_(&suite) {}

  /// Forgets its keys, whose memory its owner must wipe. New ones go in `storage`, as many as fit.
  void keep_in(std::span<std::uint8_t> storage);

  void note_demand(Time now) { wanted_until_ = now + kPooledKeyLife; }
  void forget_demand() { wanted_until_ = Time::min(); }

  /// How many more keys should be begun.
  [[nodiscard]] std::size_t shortfall(Time now) const;

  /// Keys that are being made count against the shortfall from `promise` to `release`.
  void promise(std::size_t count) { promised_ += count; }
  void release(std::size_t count) { promised_ -= count; }

  /// Drops the key if the pool is full.
  void put(const PooledKey& pooled);

  /// The oldest key that has not expired. The pool's copy is wiped.
  std::optional<PooledKey> take(Time now);

  void wipe_expired(Time now);
  [[nodiscard]] std::optional<Time> next_expiry() const;
  [[nodiscard]] std::size_t size() const { return filled_.size(); }

 private:
  struct Filled {
    std::span<std::uint8_t> slot;
    Bytes public_key;
    Time made;
  };

  void wipe_oldest();

  const Suite* suite_;
  std::vector<std::span<std::uint8_t>> empty_;
  std::vector<Filled> filled_;  ///< The oldest is last.
  std::size_t promised_ = 0;
  Time wanted_until_ = Time::min();
};

}  // namespace csidh::service
