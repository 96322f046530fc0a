// The crossover follows measured times.
#include "daemon/batcher/costs.h"

#include "tests/support/catch.h"

namespace csidh::batcher {

using namespace std::chrono_literals;

TEST_CASE("a batch pays once it beats the singles that free workers would run") {
  const Costs costs({{40ms, {{8, 140ms}}}});
  CHECK_FALSE(costs.batch_pays(0, 3, 1));
  CHECK(costs.batch_pays(0, 4, 1));
  CHECK_FALSE(costs.batch_pays(0, 6, 2));
  CHECK(costs.batch_pays(0, 8, 2));
  CHECK_FALSE(Costs({{40ms, {{8, 30ms}}}}).batch_pays(0, 1, 1));
}

TEST_CASE("jobs take the width that gives the highest rate") {
  Costs costs({{10ms, {{2, 16ms}, {4, 21ms}, {8, 52ms}}}});
  CHECK(costs.lanes(0, 3) == 4);
  CHECK(costs.lanes(0, 100) == 8);
  CHECK(costs.batch_pays(0, 2, 1));
  CHECK_FALSE(costs.batch_pays(0, 3, 2));
  CHECK(costs.batch_pays(0, 4, 2));
  CHECK(costs.best_lanes(0, 5, 1) == 4);
  CHECK(Costs({{10ms, {{4, 21ms}, {8, 36ms}}}}).best_lanes(0, 7, 1) == 8);

  for (const std::size_t lanes : {1, 4}) costs.record_run(0, lanes, costs.of(0, lanes));
  costs.record_run(0, 2, 25ms);
  CHECK_FALSE(costs.batch_pays(0, 2, 1));
  CHECK(costs.batch_pays(0, 3, 1));
  for (int run = 0; run < 256; ++run) costs.record_run(0, 1, 10ms);
  CHECK(costs.batch_pays(0, 2, 1));
}

TEST_CASE("one slow run does not keep a full queue in narrow batches") {
  Costs costs({{10ms, {{4, 21ms}, {8, 36ms}}}});
  for (const std::size_t lanes : {1, 4}) costs.record_run(0, lanes, costs.of(0, lanes));
  costs.record_run(0, 8, 60ms);
  CHECK(costs.best_lanes(0, 8, 1) == 8);
}

TEST_CASE("a width that has never run follows the machine's drift once, however many others see it") {
  Costs costs({{10ms, {{2, 16ms}, {4, 20ms}, {8, 36ms}}}});
  for (const double drift : {1.0, 1.5}) {
    for (int run = 0; run < 30; ++run) {
      for (const auto& [lanes, cpu] : {std::pair(1, 10ms), {2, 16ms}, {4, 20ms}})
        costs.record_run(0, lanes, drift * cpu);
    }
  }
  CHECK(std::abs(costs.of(0, 8) / 54ms - 1) < 0.01);
}

TEST_CASE("nothing is batched where there is no batched path, or where it gains nothing") {
  const Costs costs({{40ms, {}}, {40ms, {{8, 330ms}}}});
  CHECK_FALSE(costs.batch_pays(0, 1000, 1));
  CHECK_FALSE(costs.batch_pays(1, 1000, 1));
}

TEST_CASE("the first measurement corrects both estimates, and later ones their own path") {
  Costs costs({{4ms, {{8, 16ms}}}});
  costs.record_run(0, 1, 40ms);
  CHECK(costs.of(0, 8) > 159ms);
  CHECK(costs.of(0, 8) < 161ms);

  costs.record_run(0, 8, 100ms);
  CHECK(costs.batch_pays(0, 3, 1));
  for (int run = 0; run < 20; ++run) costs.record_run(0, 8, 260ms);
  CHECK_FALSE(costs.batch_pays(0, 6, 1));
  CHECK(costs.batch_pays(0, 7, 1));
}

TEST_CASE("a batched path that was wrongly thought useless is tried again") {
  Costs costs({{40ms, {{8, 400ms}}}, {40ms, {}}});
  for (int run = 0; run < 256; ++run) {
    REQUIRE_FALSE(costs.batch_pays(0, 8, 1));
    for (const Kind kind : {0, 1}) costs.record_run(kind, 1, 40ms);
  }
  CHECK(costs.batch_pays(0, 8, 1));
  CHECK_FALSE(costs.batch_pays(1, 8, 1));
  costs.record_run(0, 8, 400ms);
  CHECK_FALSE(costs.batch_pays(0, 8, 1));
}

TEST_CASE("a shared processor stretches the expected times, and a stopped process hardly does") {
  Costs costs({{40ms, {{8, 160ms}}}});
  for (int slice = 0; slice < 400; ++slice) costs.record_slice({15ms, 5ms});
  CHECK(costs.on_the_clock(100ms) > 295ms);
  for (int slice = 0; slice < 400; ++slice) costs.record_slice({5ms, 5ms});
  costs.record_slice({60s, 5ms});
  CHECK(costs.on_the_clock(100ms) < 135ms);
}

}  // namespace csidh::batcher
