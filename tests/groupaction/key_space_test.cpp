// Key spaces of overlapping windows, against their definition written out plainly.
#include <openssl/bn.h>

#include <map>
#include <set>

#include "daemon/groupaction/cofactor.h"
#include "tests/groupaction/helpers.h"

namespace csidh::test {
namespace {

using groupaction::KeySpace;
using groupaction::Window;
using Exponents = std::vector<std::int8_t>;
using State = std::pair<std::size_t, unsigned>;  // The current window, and how much of its bound is used.

std::optional<State> after_exponent(std::span<const Window> windows, State state, std::size_t prime, int exponent) {
  if (exponent == 0) return state;
  for (auto [w, used] = state; w < windows.size() && windows[w].first <= prime; ++w, used = 0) {
    const unsigned load = used + std::abs(exponent);
    if (prime < windows[w].end && load <= windows[w].bound) return State{w, load};
  }
  return std::nullopt;
}

using Big = std::shared_ptr<BIGNUM>;

/// Forwards, over every exponent of every state, where KeySpace goes backwards with running sums.
Big counted(const Suite& suite) {
  const std::vector<Window> windows = groupaction::windows_of(suite.groups);
  const auto add = [](Big& sum, const BIGNUM* more) {
    if (!sum) sum.reset(BN_new(), BN_free);
    BN_add(sum.get(), sum.get(), more);
  };
  std::map<State, Big> ways;
  add(ways[{0, 0}], BN_value_one());
  for (std::size_t prime = 0; prime < suite.field->primes.size(); ++prime) {
    std::map<State, Big> next;
    for (const auto& [state, count] : ways) {
      for (int exponent = -int{kMaxGroupBound}; exponent <= int{kMaxGroupBound}; ++exponent) {
        if (suite.dummy_free && (exponent + suite.groups[prime].bound) % 2 != 0) continue;
        if (const auto after = after_exponent(windows, state, prime, exponent)) add(next[*after], count.get());
      }
    }
    ways = std::move(next);
  }
  Big total;
  for (const auto& [state, count] : ways) add(total, count.get());
  return total;
}

/// A few random windows over the first six primes.
std::vector<Group> small_table(std::mt19937& random) {
  std::vector<Group> groups;
  for (std::size_t first = 0, end = 0; end < 6 || groups.size() < 2;) {
    const std::size_t next_first = std::min<std::size_t>(first + random() % (end - first + 1), 5);
    const std::size_t next_end = std::clamp<std::size_t>(end + random() % 3, next_first + 1, 6);
    groups.push_back({static_cast<std::uint8_t>(next_end - next_first), static_cast<std::uint8_t>(random() % 4),
                      static_cast<std::uint8_t>(end - next_first)});
    first = next_first;
    end = next_end;
  }
  return groups;
}

}  // namespace

TEST_CASE("each key space is counted exactly, and none for single use has fewer keys than its suite") {
  for (const Suite& suite : key_spaces()) {
    CAPTURE(suite.name, suite.key_space_index());
    const Big expected = counted(suite);
    KeySpace::Count words{};
    REQUIRE(BN_bn2lebinpad(expected.get(), reinterpret_cast<std::uint8_t*>(words.data()), sizeof words) > 0);
    CHECK(KeySpace(suite).size() == words);
    CHECK(BN_cmp(expected.get(), counted(suites()[suite.index()]).get()) >= 0);
  }
}

TEST_CASE("which suites have other keys for single use") {
  for (const Suite& suite : suites()) {
    CHECK((&suite.for_single_use() == &suite) == suite.dummy_free);
    CHECK(&suite.for_single_use(SingleUseKeys::suite) == &suite);
    CHECK(suite.for_single_use().field == suite.field);
  }
}

TEST_CASE("in small tables each key has one rank, and its exponents go to the windows that the definition names") {
  std::mt19937 random(GENERATE(range(0, 12)));
  Field field = fields()[0];
  field.primes = field.primes.first(6);
  const std::vector<Group> groups = small_table(random);
  const std::vector<Window> windows = groupaction::windows_of(groups);
  const Suite suite{.field = &field, .groups = groups};

  std::set<Exponents> members;
  for (int code = 0; code < 7 * 7 * 7 * 7 * 7 * 7; ++code) {
    Exponents key;
    for (int rest = code; key.size() < 6; rest /= 7) key.push_back(static_cast<std::int8_t>(rest % 7 - 3));
    std::optional<State> state = State{0, 0};
    std::array<std::size_t, 6> owners{};
    for (std::size_t prime = 0; prime < 6 && state; ++prime) {
      state = after_exponent(windows, *state, prime, key[prime]);
      if (state) owners[prime] = state->first;
    }
    const groupaction::Assignment assignment = groupaction::assign(suite, key);
    if (declassify(assignment.is_outside) == state.has_value()) FAIL("membership is wrong for key " << code);
    if (!state) continue;
    members.insert(key);
    SecretVector<std::int8_t> expected;
    for (std::size_t w = 0; w < windows.size(); ++w) {
      for (std::size_t prime = windows[w].first; prime < windows[w].end; ++prime)
        expected.push_back(owners[prime] == w ? key[prime] : std::int8_t{0});
    }
    if (assignment.exponents != expected) FAIL("the assignment is wrong for key " << code);
  }

  const KeySpace space(suite);
  REQUIRE(space.size() == KeySpace::Count{members.size()});
  std::set<Exponents> drawn;
  for (std::uint64_t rank = 0; rank < members.size(); ++rank) {
    const auto key = space.unrank({rank});
    drawn.emplace(key.begin(), key.end());
  }
  CHECK(drawn == members);
}

TEST_CASE("a round's choices and its cofactor name each prime once in each lane") {
  SeededRandom random(23);
  std::mt19937 coins(23);
  for (const Suite& suite : key_spaces()) {
    const auto plan = groupaction::Plan::of(suite);
    for (int trial = 0; trial < 20; ++trial) {
      std::vector<groupaction::Progress> lanes;
      while (lanes.size() < kLanes) {
        // Some lanes have few exponents left, and so take many dummy steps.
        for (std::int8_t& exponent : lanes.emplace_back(*PrivateKey::generate(suite, random)).exponents) {
          if (coins() % kLanes >= lanes.size()) exponent = 0;
        }
      }
      std::vector<const groupaction::GroupPlan*> groups;
      for (const auto& group : plan->groups) {
        if (group.bound > 0 && static_cast<int>(coins() % 19) <= trial) groups.push_back(&group);
      }
      const auto steps = choose_steps(suite, groups, lanes, Bytes(groups.size() * kLanes * groupaction::kCoinBytes));

      std::array<std::vector<std::uint16_t>, kLanes> named;
      const auto note = [&](groupaction::PrimeChoice choice) {
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          const auto has_lane = [&](const auto& candidate) { return declassify(candidate.lanes.lane(lane)); };
          if (std::ranges::count_if(choice, has_lane) != 1) FAIL("a lane must have one candidate");
          named[lane].push_back(std::ranges::find_if(choice, has_lane)->prime->value);
        }
      };
      for (const auto& step : steps) note(step.prime());
      for (groupaction::Cofactor cofactor(*suite.field, steps); !cofactor.empty();) note(cofactor.next());
      for (auto& primes : named) {
        std::ranges::sort(primes);
        REQUIRE(std::ranges::equal(primes, suite.field->primes));
      }
    }
  }
}

TEST_CASE("single-use keys act as they do with a group for each prime, on each path", "[backend][large]") {
  const Engine engine(backend_under_test());
  SeededRandom random(24);
  for (const Suite& served : affordable(all_suites())) {
    const Suite& suite = served.for_single_use();
    if (!suite.name.starts_with("ctidh") || (engine.backend() == "emulated" && suite.name != "ctidh-511")) continue;
    const Case peer = derivation(served, vectors_of(suite.name).exchanges[0]);
    std::vector<Case> cases;
    for (const ValidCurve& curve : {ValidCurve::base(*suite.field), peer.curve}) {
      const PrivateKey key = *PrivateKey::generate(suite, random);
      std::vector<Group> singles;
      for (const std::int8_t exponent : key.exponents())
        singles.push_back({1, static_cast<std::uint8_t>(std::abs(exponent))});
      const Suite plain{.field = suite.field, .groups = singles};
      const PrivateKey same = *PrivateKey::parse(plain, key.encode());
      const Task task{&same, &curve};
      const auto action = Engine::create()->start({&task, 1}, Path::single);
      REQUIRE(action->finish(random));
      cases.push_back({key, curve, to_hex(action->result(0))});
    }
    for (const Path path : paths_of(backend_under_test())) check_cases(engine, cases, path, random);
  }
}

}  // namespace csidh::test
