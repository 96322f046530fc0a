#include "daemon/spelling.h"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "lib/base/bytes.h"
#include "lib/base/joined.h"

namespace csidh::daemon {
namespace {

/// A shorter word inside a longer one is chance.
constexpr std::size_t kShortestPart = 3;

std::string letters_of(std::string_view word) {
  std::string letters;
  for (const unsigned char c : word) {
    if (std::isalnum(c) != 0) letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

/// Levenshtein's distance.
std::size_t edits_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t edits = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == b[i - 1] ? 0 : 1)});
      diagonal = std::exchange(row[i], edits);
    }
  }
  return row.back();
}

bool is_part_of(std::string_view part, std::string_view whole) {
  return part.size() >= kShortestPart && whole.find(part) != whole.npos;
}

}  // namespace

std::optional<std::string_view> likely_meant(std::string_view word, std::span<const std::string_view> known) {
  const std::string typed = letters_of(word);
  std::optional<std::string_view> best;
  std::size_t fewest = SIZE_MAX;
  for (const std::string_view candidate : known) {
    const std::string letters = letters_of(candidate);
    const std::size_t edits = edits_between(typed, letters);
    const bool near = 3 * edits <= letters.size() || is_part_of(typed, letters) || is_part_of(letters, typed);
    if (near && edits < fewest) {
      best = candidate;
      fewest = edits;
    }
  }
  return best;
}

std::string advice(std::string_view word, std::span<const std::string_view> known) {
  if (const auto meant = likely_meant(word, known)) return "; did you mean " + in_quotes(*meant) + "?";
  return "; choose from " + joined(known, ", ");
}

Result<std::size_t> choose(std::string_view word, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, word);
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  return Error{Code::invalid_argument, in_quotes(word) + " is unknown" + advice(word, choices)};
}

Result<const Suite*> choose_suite(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Suite& suite : suites()) names.push_back(suite.name);
  const Result<std::size_t> index = choose(name, names);
  if (!index) return Error{Reason::unknown_suite, index.error().message};
  return &suites()[*index];
}

}  // namespace csidh::daemon
