#include "tests/fp/bounds/symbolic.h"

#include <algorithm>
#include <bit>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

namespace csidh::symbolic {
namespace {

constexpr Integer kOne = 1;
constexpr Range kUnsigned{0, (kOne << 64) - 1}, kSigned{-(kOne << 63), (kOne << 63) - 1};

/// No constant of the arithmetic begins with these 32 bits.
constexpr Word kTag = 0xa5c3'96e1;

struct Term {
  std::uint32_t atom;  ///< The atom 0 is the number 1.
  std::int64_t factor;
};
using Terms = std::vector<Term>;  ///< By ascending atoms.

struct Form {
  Terms terms;
  unsigned right_bits = 64;  ///< With fewer, only those are what the code meant, and the terms mean nothing.
};

struct Key {
  Operation operation;
  Word a, b;
  bool operator==(const Key&) const = default;
};

struct Hash {
  std::size_t operator()(const Key& key) const noexcept {
    return (key.a * 0x9e3779b97f4a7c15 >> 20) + key.b * 16 + static_cast<Word>(key.operation);
  }
};

struct State {
  std::vector<Range> atoms{{1, 1}};
  std::vector<Form> forms;
  std::unordered_map<Key, Word, Hash> results;
  std::unordered_map<Word, std::uint32_t> monomials;
  std::set<Word> cut_short, taken_up;
  bool is_broken = false;
} state;

bool is_number(Word word) { return word >> 32 != kTag; }

Word name(Form form) {
  state.forms.push_back(std::move(form));
  return kTag << 32 | (state.forms.size() - 1);
}

/// A number's form goes into `room`.
const Form& form_of(Word word, Form& room) {
  if (!is_number(word)) return state.forms[static_cast<std::uint32_t>(word)];
  room.terms.assign(1, {0, static_cast<std::int64_t>(word)});
  return room;
}

unsigned right_bits(Word word) {
  return is_number(word) ? 64 : state.forms[static_cast<std::uint32_t>(word)].right_bits;
}

Word right_only_in(unsigned bits) { return name({.right_bits = bits}); }

std::uint32_t new_atom(Range range) {
  state.atoms.push_back(range);
  return state.atoms.size() - 1;
}

bool lies_in(Word word, Range range) {
  const auto own = range_of(word);
  return own && own->within(range);
}

/// a + factor·b.
Word combine(Word a, Word b, std::int64_t factor) {
  if (const unsigned bits = std::min(right_bits(a), right_bits(b)); bits < 64) return right_only_in(bits);
  static Form rooms[2];
  const Terms &left = form_of(a, rooms[0]).terms, &right = form_of(b, rooms[1]).terms;
  Terms sum;
  sum.reserve(left.size() + right.size());
  auto next = left.begin();
  for (const Term& term : right) {
    while (next != left.end() && next->atom < term.atom) sum.push_back(*next++);
    const std::int64_t total =
        term.factor * factor + (next != left.end() && next->atom == term.atom ? next++->factor : 0);
    if (total != 0) sum.push_back({term.atom, total});
  }
  sum.insert(sum.end(), next, left.end());
  return name({std::move(sum)});
}

std::uint32_t monomial(std::uint32_t a, std::uint32_t b) {
  if (a == 0 || b == 0) return a + b;
  std::uint32_t& atom = state.monomials[Word{std::min(a, b)} << 32 | std::max(a, b)];
  const Range x = state.atoms[a], y = state.atoms[b];
  if (x.low < 0 || y.low < 0) state.is_broken = true;
  if (atom == 0) atom = new_atom({x.low * y.low, x.high * y.high});
  return atom;
}

Word multiply_32(Word a, Word b) {
  constexpr Range kOperand{0, (kOne << 32) - 1};
  if (!lies_in(a, kOperand) || !lies_in(b, kOperand))
    return right_only_in(std::min({32U, right_bits(a), right_bits(b)}));
  static Form rooms[2];
  Terms all, product;
  for (const Term& x : form_of(a, rooms[0]).terms) {
    for (const Term& y : form_of(b, rooms[1]).terms) all.push_back({monomial(x.atom, y.atom), x.factor * y.factor});
  }
  std::ranges::sort(all, {}, &Term::atom);
  for (const Term& term : all) {
    if (product.empty() || product.back().atom != term.atom) product.push_back({term.atom, 0});
    product.back().factor += term.factor;
  }
  return name({std::move(product)});
}

Word multiply_52(Word a, Word b, bool high) {
  constexpr Range kOperand{0, (kOne << 52) - 1};
  Integer largest = 1;
  for (const Word operand : {a, b}) {
    const auto range = range_of(operand);
    if (!range) return right_only_in(0);
    if (high && !range->within(kOperand)) state.cut_short.insert(operand);
    largest *= range->within(kOperand) ? range->high : kOperand.high;
  }
  return any_in({0, high ? largest >> 52 : std::min(largest, kOperand.high)});
}

Word shift_right(Word a, Word bits, Range fits) {
  const auto range = range_of(a);
  if (!range || !range->within(fits)) return right_only_in(0);
  return any_in({range->low >> bits, range->high >> bits});
}

Word both(Word a, Word b) {
  if (!is_number(b)) return lies_in(a, {0, 1}) && lies_in(b, {0, 1}) ? any_in({0, 1}) : right_only_in(0);
  if (std::has_single_bit(0 - b)) return combine(a, both(a, ~b), -1);
  if (!std::has_single_bit(b + 1) || std::cmp_less(right_bits(a), std::bit_width(b))) return right_only_in(0);
  return lies_in(a, {0, b}) ? a : any_in({0, b});
}

Word compute(Operation operation, Word a, Word b) {
  const bool are_numbers = is_number(a) && is_number(b);
  if ((operation == Operation::shift_right || operation == Operation::shift_signed) && b == 52)
    state.taken_up.insert(a);
  switch (operation) {
    case Operation::add:
      return are_numbers ? a + b : combine(a, b, 1);
    case Operation::subtract:
      return are_numbers ? a - b : combine(a, b, -1);
    case Operation::shift_left:
      return are_numbers ? a << b : combine(0, a, std::int64_t{1} << b);
    case Operation::shift_right:
      return are_numbers ? a >> b : shift_right(a, b, kUnsigned);
    case Operation::shift_signed:
      return shift_right(a, b, kSigned);
    case Operation::both:
      return are_numbers ? a & b : both(a, b);
    case Operation::multiply_32:
      return multiply_32(a, b);
    case Operation::low_52:
    case Operation::high_52:
      return multiply_52(a, b, operation == Operation::high_52);
    case Operation::unknown:
      break;
  }
  return right_only_in(0);
}

Word remembered(Operation operation, Word a, Word b) {
  if (operation == Operation::add && (a == 0 || b == 0)) return a + b;
  const auto [place, is_new] = state.results.try_emplace({operation, a, b});
  return is_new ? place->second = compute(operation, a, b) : place->second;
}

}  // namespace

void reset() { state = {}; }

Word any_in(Range range) {
  return range.low == range.high ? static_cast<Word>(range.low) : name({{{new_atom(range), 1}}});
}

std::optional<Range> range_of(Word word) {
  if (right_bits(word) < 64) return std::nullopt;
  static Form room;
  Range range;
  for (const auto& [atom, factor] : form_of(word, room).terms) {
    const auto [low, high] = state.atoms[atom];
    range.low += factor * (factor < 0 ? high : low);
    range.high += factor * (factor < 0 ? low : high);
  }
  return range;
}

void apply(Operation operation, Word* out, const Word* a, const Word* b, std::size_t lanes) {
  for (std::size_t i = 0; i < lanes; ++i) {
    const bool repeats = i > 0 && a[i] == a[i - 1] && b[i] == b[i - 1];
    out[i] = repeats ? out[i - 1] : remembered(operation, a[i], b[i]);
  }
}

void require(Word word, Range range) { state.is_broken = state.is_broken || !lies_in(word, range); }

bool kept_promises() { return !state.is_broken && std::ranges::includes(state.taken_up, state.cut_short); }

}  // namespace csidh::symbolic
