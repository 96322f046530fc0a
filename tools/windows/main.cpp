// Searches for a table of daemon/groupaction/single_use_tables.h, by simulated annealing.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>

#include "daemon/groupaction/strategy.h"
#include "lib/cli/command_line.h"
#include "tools/windows/cost_model.h"

namespace csidh::windows {
namespace {

using Table = std::vector<Window>;

/// About how much one more bit of keys raises the cost, as a share of it.
constexpr double kPriceOfBit = 0.01;

double bits_of(const Suite& suite) {
  const groupaction::KeySpace::Count count = groupaction::KeySpace(suite).size();
  return std::log2(std::accumulate(count.rbegin(), count.rend(), 0.0, [](double high, std::uint64_t word) {
    return std::ldexp(high, 64) + static_cast<double>(word);
  }));
}

std::vector<Group> groups_of(const Table& table) {
  std::vector<Group> groups;
  std::size_t end = 0;
  for (const Window& window : table) {
    groups.push_back({static_cast<std::uint8_t>(window.end - window.first), static_cast<std::uint8_t>(window.bound),
                      static_cast<std::uint8_t>(std::exchange(end, window.end) - window.first)});
  }
  return groups;
}

bool is_allowed(const Table& table, const Field& field) {
  Window last{0, 0, 0};
  for (const Window& window : table) {
    const bool follows = last.first <= window.first && window.first <= last.end && last.end <= window.end;
    const bool fits = window.first < window.end && window.end - window.first <= kMaxGroupSize;
    if (!follows || !fits || window.bound < 1 || window.bound > kMaxGroupBound) return false;
    last = window;
  }
  return last.end <= field.primes.size() && groupaction::leaves_room_for_dummies(table);
}

/// Windows that widen toward the large primes, each of which shares about half of its primes with the next.
Table first_guess(const Field& field, std::size_t count) {
  const auto edge = [&](std::size_t i) {
    const double part = static_cast<double>(std::min(i, count)) / static_cast<double>(count);
    return std::min(i, count) +
           static_cast<std::size_t>(std::pow(part, 1.3) * static_cast<double>(field.primes.size() - count));
  };
  Table table;
  for (std::size_t i = 0; i < count; ++i) {
    table.push_back({edge(i), edge(i + 1), 1});
    if (i > 0) table[i - 1].end = table[i].end;
    if (!groupaction::leaves_room_for_dummies(table)) table[i - 1].end = table[i].first;
  }
  return table;
}

/// Moves an end of one window or of a few neighbours, or changes a bound or two.
Table changed(Table table, std::mt19937_64& random) {
  const std::size_t start = random() % table.size(), kind = random() % 5;
  const std::size_t run = random() % 4 == 0 ? random() % table.size() + 1 : 1;
  const int by = random() % 2 == 0 ? 1 : -1;
  for (Window& window : std::span(table).subspan(start, std::min(run, table.size() - start))) {
    if (kind == 0 || kind == 2) window.first += by;
    if (kind == 1 || kind == 2) window.end += by;
  }
  if (kind >= 3) table[start].bound += by;
  if (kind == 4) table[random() % table.size()].bound -= by;
  return table;
}

void search(const Suite& suite, std::size_t count, std::size_t moves, std::uint64_t seed) {
  const Field& field = *suite.field;
  CostModel model(field);
  const auto bits = [&](const Table& table) {
    const std::vector<Group> groups = groups_of(table);
    return bits_of({.field = &field, .groups = groups});
  };
  // A margin keeps rounding on the safe side. The tests count exactly.
  const double wanted = bits_of(suite) + 1e-6;
  Table table = first_guess(field, count), best;
  for (std::size_t i = 0; bits(table) < wanted && i < count * (kMaxGroupBound - 1); ++i)
    ++table[count - 1 - i % count].bound;

  std::mt19937_64 random(seed);
  double score = INFINITY, lowest = INFINITY;
  for (std::size_t move = 0; move < moves; ++move) {
    const Table next = changed(table, random);
    if (!is_allowed(next, field)) continue;
    const double spare = bits(next) - wanted, cost = model.cost(next);
    if (spare >= 0 && cost < lowest) std::tie(best, lowest) = std::tie(next, cost);
    // Too few keys cost more and more as the search cools, and spare ones earn less and less.
    const double cooled = static_cast<double>(move) / static_cast<double>(moves);
    const double next_score = std::log(cost) - kPriceOfBit * spare * (spare < 0 ? 1.2 + cooled : 0.6 * (1 - cooled));
    const double temperature = 0.002 * std::pow(0.02, cooled);
    if (next_score < score - temperature * std::log(std::generate_canonical<double, 53>(random)))
      std::tie(table, score) = std::tie(next, next_score);
  }
  if (best.empty()) return static_cast<void>(std::printf("// %zu windows hold too few keys.\n", count));
  std::printf("// 2^%.3f keys in %zu windows, modelled at %.0f multiplications.\n{", bits(best), count, lowest);
  for (const Group& group : groups_of(best)) std::printf("{%d, %d, %d}, ", group.size, group.bound, group.overlap);
  std::printf("};\n");
}

}  // namespace
}  // namespace csidh::windows

int main(int argc, char** argv) {
  using namespace csidh;
  std::string name;
  unsigned windows = 24, moves = 100'000, seed = 1;
  const CommandLine command("window-search", "Searches for a cheaper key space with as many keys as a suite has.");
  command.option("--suite", name, "The suite");
  command.option("--windows", windows, 2, groupaction::kMaxRoundGroups, "How many windows the table has");
  command.option("--moves", moves, 1, 1'000'000'000, "How many changes to try");
  command.option("--seed", seed, 0, 1'000'000'000, "The same seed gives the same table");
  if (const auto exit_code = command.parse(argc, argv)) return *exit_code;
  const auto suite = find_suite(name);
  if (!suite) return command.fail(suite.error());
  windows::search(**suite, windows, moves, seed);
  return kExitSuccess;
}
