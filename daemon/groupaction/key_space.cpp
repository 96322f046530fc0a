#include "daemon/groupaction/key_space.h"

#include <algorithm>

namespace csidh::groupaction {
namespace {

using Count = KeySpace::Count;

Count operator+(const Count& a, const Count& b) {
  Count sum;
  fp::DoubleWord carry = 0;
  for (std::size_t i = 0; i < sum.size(); ++i, carry >>= 64) {
    carry += fp::DoubleWord{a[i]} + b[i];
    sum[i] = static_cast<std::uint64_t>(carry);
  }
  return sum;
}

/// Takes `ways` from `rank` if `allowed`, unless the rank lies among them. Gives whether it does.
Mask lies_among(Count& rank, const Count& ways, Mask allowed) {
  Count rest;
  const Mask among = Mask::from_bit(fp::subtract_words(rest.data(), rank.data(), ways.data(), rest.size()));
  const std::uint64_t goes_on = (allowed & ~among).word();
  for (std::size_t i = 0; i < rank.size(); ++i) rank[i] ^= (rank[i] ^ rest[i]) & goes_on;
  return allowed & among;
}

std::int64_t select(Mask condition, std::int64_t yes, std::int64_t no) { return no ^ condition.keep(yes ^ no); }

}  // namespace

std::vector<Window> windows_of(std::span<const Group> groups) {
  std::vector<Window> windows;
  std::size_t end = 0;
  for (const Group& group : groups) {
    const std::size_t first = end - group.overlap;
    end = first + group.size;
    windows.push_back({first, end, group.bound});
  }
  return windows;
}

// Window by window, this takes the longest run that fits of the exponents that have no owner yet.
Assignment assign(const Suite& suite, std::span<const std::int8_t> exponents) {
  Assignment assignment;
  SecretVector<std::int8_t> unowned(exponents.begin(), exponents.end());
  for (const Window& window : windows_of(suite.groups)) {
    std::int64_t room = window.bound;
    for (std::int8_t& exponent : std::span(unowned).subspan(window.first, window.end - window.first)) {
      room -= exponent - Mask::is_negative(exponent).keep(2 * exponent);
      const auto owned = static_cast<std::int8_t>((~Mask::is_negative(room)).keep(exponent));
      assignment.exponents.push_back(owned);
      exponent = static_cast<std::int8_t>(exponent - owned);
    }
    if (suite.dummy_free) assignment.is_outside |= Mask::from_bit(room);
  }
  for (const std::int8_t exponent : unowned) assignment.is_outside |= ~Mask::is_zero(exponent);
  return assignment;
}

// Counts backwards from the last prime. `ways[w][used]` is for a key whose current window is w, with so much used.
KeySpace::KeySpace(const Suite& suite) : windows_(windows_of(suite.groups)), places_(suite.field->primes.size()) {
  using Row = std::array<Count, kMaxGroupBound + 1>;
  std::vector<Row> ways(windows_.size() + 1);
  ways.back()[0] = {1};
  std::size_t first = windows_.size(), end = first;
  for (std::size_t prime = places_.size(); prime-- > 0;) {
    // After a window's last prime, the next one that goes further is current.
    for (const Count following = ways[first][0]; first > 0 && windows_[first - 1].end > prime;) {
      const unsigned bound = windows_[--first].bound;
      for (unsigned used = 0; used <= bound; ++used) {
        if (!suite.dummy_free || (bound - used) % 2 == 0) ways[first][used] = following;
      }
    }
    while (end > first && windows_[end - 1].first > prime) --end;
    places_[prime] = {first, end, ways_.size()};
    for (std::size_t w = first; w < end; ++w)
      ways_.insert(ways_.end(), ways[w].begin(), ways[w].begin() + windows_[w].bound + 1);

    Row later{};  // By the exponent's size: the ways on from the next window that can take it.
    auto after = ways_.end();
    for (std::size_t w = end; w-- > first;) {
      const unsigned bound = windows_[w].bound;
      Count nonzero{};  // The ways on from all positive exponents.
      for (unsigned size = 1; size <= kMaxGroupBound; ++size) nonzero = nonzero + later[size];
      for (unsigned used = bound;; --used) {
        const Count zero = ways[w][used];
        ways[w][used] = zero + nonzero + nonzero;
        if (used == 0) break;
        // With one less used, one more size fits here.
        nonzero = nonzero + zero;
        fp::subtract_words(nonzero.data(), nonzero.data(), later[bound - used + 1].data(), nonzero.size());
      }
      after -= bound + 1;
      std::copy_n(after + 1, bound, later.begin() + 1);
    }
  }
  size_ = ways[0][0];
}

// For each prime it goes through all states that can follow any state, and masks out those that cannot follow this one.
SecretVector<std::int8_t> KeySpace::unrank(const Count& rank) const {
  SecretVector<std::int8_t> exponents;
  Wiped<Count> left{rank};
  std::int64_t current = 0, used = 0;
  for (const Place& place : places_) {
    const auto first_window = static_cast<std::int64_t>(place.first_window);
    const Mask has_ended = Mask::is_negative(current - first_window);
    const std::int64_t window_before = select(has_ended, first_window, current), used_before = (~has_ended).keep(used);
    std::int64_t exponent = 0;
    std::int64_t room = 0;  // The largest size that an earlier window would take.
    Mask found;
    const Count* ways = ways_.data() + place.ways;
    for (std::int64_t w = first_window; w < static_cast<std::int64_t>(place.end_window); ++w) {
      const Mask is_current = Mask::is_zero(opaque(window_before) - w),
                 is_later = Mask::is_negative(opaque(window_before) - w);
      const std::int64_t bound = windows_[w].bound, start = is_current.keep(used_before);
      for (std::int64_t load = 0; load <= bound; ++load, ++ways) {
        const std::int64_t size = load - opaque(start);
        const Mask is_nonzero = (is_current | is_later) & Mask::is_negative(opaque(room) - size);
        const Mask positive = lies_among(left, *ways, ~found & (is_nonzero | (is_current & Mask::is_zero(size))));
        const Mask negative = lies_among(left, *ways, ~found & ~positive & is_nonzero);
        found |= positive | negative;
        exponent |= positive.keep(size) | negative.keep(-size);
        current = select(positive | negative, w, current);
        used = select(positive | negative, load, used);
      }
      room = select((is_current | is_later) & Mask::is_negative(room + start - bound), bound - start, room);
    }
    exponents.push_back(static_cast<std::int8_t>(exponent));
  }
  return exponents;
}

}  // namespace csidh::groupaction
