// The choice of arithmetic, with a timer that says what the test wants.
#include "daemon/groupaction/fastest.h"

#include <map>
#include <set>

#include "tests/support/backends.h"
#include "tests/support/catch.h"

namespace csidh {

TEST_CASE("each path and field gets the arithmetic that is clearly fastest") {
  const Backend emulated = test::backend_named("emulated"), plain = test::backend_named("plain");
  const Backend absent{"absent", "", false, emulated.single, emulated.widths};
  // Any other arithmetic will do, since nothing is computed.
  const Backend narrow{"narrow", "", true, plain.single, {{kLanes, plain.single, 5}}};
  const std::vector candidates{absent, emulated, narrow, plain};
  const Field& field = fields()[GENERATE(range<std::size_t>(0, fields().size()))];

  const auto choose = [&](double emulated_batched, double emulated_single, double other) {
    const std::map<const fp::Arithmetic*, double> seconds{
        {&emulated.on(Path::batched, field), emulated_batched},
        {&emulated.on(Path::batched, field, 4), emulated_batched * 0.6},
        {&emulated.on(Path::batched, field, 2), emulated_batched * 0.5},
        {&emulated.on(Path::single, field), emulated_single},
        {&plain.on(Path::single, field), other}};
    return fastest_of(candidates, field, [&](const fp::Arithmetic& timed, const Field&) { return seconds.at(&timed); });
  };
  const auto single_of = [&](const Backend& backend) { return &backend.on(Path::single, field); };

  SECTION("the first keeps its batches unless another gains a tenth") {
    CHECK(choose(100, 100, 91).name == "emulated");
    CHECK(choose(100, 100, 89).name == "narrow");
  }
  SECTION("any gain wins the single path") {
    CHECK(single_of(choose(100, 100, 100)) == single_of(emulated));
    CHECK(single_of(choose(100, 100, 99)) == single_of(plain));
  }
  SECTION("the paths are chosen apart") {
    const Backend mixed = choose(100, 200, 150);
    CHECK(&mixed.on(Path::batched, field) == &emulated.on(Path::batched, field));
    CHECK(single_of(mixed) == single_of(plain));
  }
  SECTION("jobs are batched from where that pays, which may be never") {
    const auto lanes_by_jobs = [&](const Backend& backend) {
      std::vector<std::size_t> lanes;
      for (std::size_t jobs = 1; jobs <= 9; ++jobs) lanes.push_back(backend.best_for(field, jobs).lanes);
      return lanes;
    };
    CHECK(lanes_by_jobs(choose(100, 200, 999)) == std::vector<std::size_t>{1, 2, 4, 4, 8, 8, 8, 8, 8});
    CHECK(lanes_by_jobs(choose(450, 100, 999)) == std::vector<std::size_t>{1, 1, 4, 4, 8, 8, 8, 8, 8});
    CHECK(lanes_by_jobs(choose(620, 100, 999)) == std::vector<std::size_t>{1, 1, 1, 4, 1, 1, 8, 8, 8});
    const Backend slow = choose(810, 100, 999);
    CHECK(Engine(slow).path_for(field, 1000) == Path::single);
  }
  SECTION("one disturbed measurement does not decide") {
    std::set<const fp::Arithmetic*> seen;
    const Backend chosen = fastest_of(candidates, field, [&](const fp::Arithmetic& timed, const Field&) {
      if (&timed == single_of(plain)) return 200;
      return seen.insert(&timed).second ? 400 : 100;
    });
    CHECK(chosen.name == "emulated");
    CHECK(single_of(chosen) == single_of(emulated));
  }
  SECTION("a clock that stands still changes nothing") {
    CHECK(choose(0, 0, 0).name == "emulated");
    CHECK(choose(0, 0, 0).widths.back().singles == emulated.widths.back().singles);
  }
  SECTION("without vectors there is no batched path") {
    CHECK(!fastest_of(std::vector{absent, plain}, field, time_chains).batches());
  }
}

}  // namespace csidh
