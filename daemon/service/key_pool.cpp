#include "daemon/service/key_pool.h"

#include <algorithm>

namespace csidh::service {

void KeyPool::keep_in(std::span<std::uint8_t> storage) {
  empty_.clear();
  filled_.clear();
  for (const std::size_t size = suite_->private_key_bytes(); storage.size() >= size; storage = storage.subspan(size))
    empty_.push_back(storage.first(size));
}

std::size_t KeyPool::shortfall(Time now) const {
  return now < wanted_until_ ? empty_.size() - std::min(empty_.size(), promised_) : 0;
}

void KeyPool::put(const PooledKey& pooled) {
  if (empty_.empty()) return;
  std::ranges::copy(pooled.key.encode(), empty_.back().begin());
  const auto place = std::ranges::lower_bound(filled_, pooled.made, std::greater(), &Filled::made);
  filled_.insert(place, {empty_.back(), pooled.public_key, pooled.made});
  empty_.pop_back();
}

std::optional<PooledKey> KeyPool::take(Time now) {
  wipe_expired(now);
  if (filled_.empty()) return std::nullopt;
  Filled& oldest = filled_.back();
  PooledKey pooled{*PrivateKey::parse(*suite_, oldest.slot), std::move(oldest.public_key), oldest.made};
  wipe_oldest();
  return pooled;
}

void KeyPool::wipe_expired(Time now) {
  while (!filled_.empty() && *next_expiry() <= now) wipe_oldest();
}

std::optional<Time> KeyPool::next_expiry() const {
  if (filled_.empty()) return std::nullopt;
  return filled_.back().made + kPooledKeyLife;
}

void KeyPool::wipe_oldest() {
  const std::span<std::uint8_t> slot = filled_.back().slot;
  wipe(slot.data(), slot.size());
  empty_.push_back(slot);
  filled_.pop_back();
}

}  // namespace csidh::service
