// Random p512 exchanges between all suites and paths. Only `scripts/test --full exchanges` runs them.
#include <deque>

#include "tests/groupaction/helpers.h"

namespace csidh::test {
namespace {

/// Eight parties with fresh keys of one suite, who use one path and width.
struct Parties {
  Parties(const Engine& on, Random& source) : engine(on), random(source) {
    std::array<std::uint8_t, 2> choice{};
    REQUIRE(random.fill(choice));
    std::vector<const Suite*> of_p512;
    for (const Suite& each : suites()) {
      if (each.field == fields().data()) of_p512.push_back(&each);
    }
    const std::vector<std::size_t> widths = engine.widths(fields()[0]);
    width = widths[std::min<std::size_t>(choice[0] % 8, widths.size() - 1)];
    for (std::size_t i = 0; i < kLanes; ++i) {
      keys.push_back(*PrivateKey::generate(*of_p512[choice[1] % of_p512.size()], random));
    }
    for (const SecretBytes& curve : act_on(std::vector(kLanes, ValidCurve::base(fields()[0])))) {
      public_keys.push_back(*engine.validate(fields()[0], curve, random));
    }
  }

  [[nodiscard]] std::vector<SecretBytes> act_on(const std::vector<ValidCurve>& curves) const {
    std::vector<Task> tasks;
    for (std::size_t i = 0; i < kLanes; ++i) tasks.push_back({&keys[i], &curves[i]});
    std::vector<SecretBytes> results;
    while (results.size() < kLanes) {
      const auto action = engine.start(std::span(tasks).subspan(results.size(), width), path_of(width));
      REQUIRE(action->finish(random));
      for (std::size_t lane = 0; lane < width; ++lane) results.push_back(action->result(lane));
    }
    return results;
  }

  const Engine& engine;
  Random& random;
  std::size_t width;
  std::vector<PrivateKey> keys;
  std::vector<ValidCurve> public_keys;
};

}  // namespace

TEST_CASE("ten thousand random exchanges agree", "[.][soak]") {
  const Engine engine(backend_under_test());
  SystemRandom random;
  std::deque<Parties> recent;
  for (std::size_t exchanges = 0; exchanges < 10'000;) {
    const Parties newcomers(engine, random);
    for (const Parties& others : recent) {
      REQUIRE(newcomers.act_on(others.public_keys) == others.act_on(newcomers.public_keys));
      exchanges += kLanes;
    }
    recent.push_back(newcomers);
    if (recent.size() > 5) recent.pop_front();
  }
}

}  // namespace csidh::test
