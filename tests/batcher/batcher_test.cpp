// The batcher's rules, one at a time.
#include "daemon/batcher/batcher.h"

#include <algorithm>

#include "tests/support/catch.h"

namespace csidh::batcher {
namespace {

using namespace std::chrono_literals;

constexpr Time t0{1h};
constexpr Kind kShort = 0, kAlike = 1, kLong = 2, kNarrowing = 3;
const Owner alice{"alice", 1}, alice_again{"alice", 2}, bob{"bob", 3};

struct Desk : Batcher {
  explicit Desk(std::size_t workers = 1, std::size_t limit = 4096)
      : Batcher(workers, limit,
                {{40ms, {{8, 140ms}}},
                 {50ms, {{8, 170ms}}},
                 {700ms, {{8, 2500ms}}},
                 {40ms, {{2, 64ms}, {4, 84ms}, {8, 140ms}}}}) {}

  std::vector<JobId> add(const Owner& owner, std::size_t count, Kind kind = kShort, std::optional<Time> deadline = {},
                         Time now = t0) {
    std::vector<JobId> ids;
    while (ids.size() < count) ids.push_back(submit(owner, {kind, deadline}, now));
    return ids;
  }

  std::vector<JobId> add_steps(const Owner& owner, std::size_t count, Step step, std::optional<Time> deadline = {},
                               Time now = t0) {
    std::vector<JobId> ids;
    while (ids.size() < count) ids.push_back(submit(owner, {kShort, deadline, 1, step}, now));
    return ids;
  }

  Run& begin(Time now = t0) {
    Run* run = next(now);
    REQUIRE(run != nullptr);
    start(*run);
    return *run;
  }

  void complete(Run& run, Time now) {
    const Seconds cost = costs().of(run.kind(), run.lanes());
    charge(run, {cost, cost}, now);
    finish(run, now);
  }

  std::vector<JobId> refused_for(Refusal expected) {
    std::vector<JobId> ids;
    for (const auto [job, why] : take_refused()) {
      CHECK(why == expected);
      ids.push_back(job);
    }
    return ids;
  }
};

std::size_t aboard(const Run& run, const std::vector<JobId>& ids) {
  return std::ranges::count_if(run.jobs(), [&](JobId id) { return std::ranges::count(ids, id) > 0; });
}

}  // namespace

TEST_CASE("below the crossover the oldest job runs singly, and from there on up to eight run as a batch") {
  const std::size_t waiting = GENERATE(range(1, 12));
  Desk desk;
  std::vector<JobId> ids = desk.add(alice, waiting);
  const Run& run = desk.begin();
  ids.resize(waiting < 4 ? 1 : std::min(waiting, kBatchSize));
  CHECK(run.batched() == (waiting >= 4));
  CHECK(run.jobs() == ids);
  CHECK(desk.depth() == waiting - ids.size());
}

TEST_CASE("with narrower batches, a few jobs share one, and free workers get equal parts") {
  using Lanes = std::vector<std::size_t>;
  const auto lanes_of_runs = [](std::size_t jobs, std::size_t workers) {
    Desk desk(workers);
    desk.add(alice, jobs, kNarrowing);
    Lanes lanes;
    while (lanes.size() < workers && desk.has_waiting()) lanes.push_back(desk.begin().lanes());
    return lanes;
  };
  CHECK(lanes_of_runs(1, 1) == Lanes{1});
  CHECK(lanes_of_runs(2, 1) == Lanes{2});
  CHECK(lanes_of_runs(3, 1) == Lanes{4});
  CHECK(lanes_of_runs(5, 1) == Lanes{4});
  CHECK(lanes_of_runs(7, 1) == Lanes{8});
  CHECK(lanes_of_runs(2, 2) == Lanes{1, 1});
  CHECK(lanes_of_runs(4, 2) == Lanes{2, 2});
  CHECK(lanes_of_runs(8, 2) == Lanes{4, 4});
  CHECK(lanes_of_runs(16, 2) == Lanes{8, 8});
}

TEST_CASE("jobs that fit one full batch are not refused as if they needed two narrow ones") {
  Desk desk;
  desk.add(alice, 8, kNarrowing, t0 + 180ms);
  CHECK(desk.take_refused().empty());
  CHECK(desk.begin().jobs().size() == 8);
}

TEST_CASE("a run that loses jobs before it starts is measured at its new width") {
  Desk desk;
  const auto ids = desk.add(alice, 8, kNarrowing);
  Run& run = *desk.next(t0);
  for (std::size_t i = 0; i < 4; ++i) desk.remove(ids[i]);
  desk.start(run);
  CHECK(run.lanes() == 4);
}

TEST_CASE("a batch takes one kind, from every client alike") {
  Desk desk;
  const auto many = desk.add(alice, 100);
  desk.add(bob, 100, kAlike);
  const auto more = desk.add(alice_again, 100);
  const auto bobs = desk.add(bob, 100);
  const Run& run = desk.begin();
  CHECK(aboard(run, bobs) == 4);
  CHECK(aboard(run, many) == 2);
  CHECK(aboard(run, more) == 2);
}

TEST_CASE("a boarding run replaces bad jobs, and falls back to the single path if too few are left") {
  Desk desk;
  const auto ids = desk.add(alice, 9);
  Run& run = *desk.next(t0);
  desk.remove(ids[2]);
  desk.top_up(run, t0);
  CHECK(run.jobs().size() == 8);

  for (std::size_t i = 3; i < 9; ++i) desk.remove(ids[i]);
  desk.top_up(run, t0);
  CHECK_FALSE(run.batched());
  CHECK(run.jobs() == std::vector{ids[0]});
  CHECK(desk.has_waiting());
}

TEST_CASE("a stream of bad jobs cannot keep a good one from starting") {
  // Another client's get one check. Among its own client's there may be more good ones, so they get half a batch's
  // time.
  const auto [sender, each_check, most_checks] =
      GENERATE(table<Owner, Seconds, int>({{bob, 1ms, 1}, {alice, 20ms, 4}, {alice, 1ms, 32}}));
  Desk desk;
  const JobId good = desk.add(alice, 1).front();
  desk.add(sender, 1000);
  Run& run = *desk.next(t0);
  int checks = 0;
  for (; run.jobs().size() > 1; ++checks) {
    desk.charge(run, {each_check, each_check}, t0);
    while (run.jobs().size() > 1) desk.remove(run.jobs().back());
    desk.top_up(run, t0);
  }
  CHECK(checks == most_checks);
  CHECK(run.jobs() == std::vector{good});
}

TEST_CASE("a job that has expired or lost its caller takes no lane") {
  Desk desk;
  const auto expiring = desk.add(alice, 2, kShort, t0 + 1s);
  const auto cancelled = desk.add(alice, 2);
  const auto wanted = desk.add(alice, 5);
  for (const JobId id : cancelled) desk.remove(id);
  CHECK(desk.begin(t0 + 1s).jobs() == wanted);
  CHECK(desk.refused_for(Refusal::expired) == expiring);
  CHECK(desk.depth() == 0);
}

TEST_CASE("a lone client may fill the queue, and must then make room for others") {
  const Owner newcomer = GENERATE(bob, alice_again);
  Desk desk(1, 1024);
  const auto ids = desk.add(alice, 1025);
  CHECK(desk.refused_for(Refusal::queue_full) == std::vector{ids[1024]});

  desk.add(newcomer, 1);
  CHECK(desk.refused_for(Refusal::queue_full) == std::vector{ids[1023]});

  const auto flood = desk.add(newcomer, 2000);
  const auto refused = desk.refused_for(Refusal::queue_full);
  CHECK(std::ranges::count_if(refused, [&](JobId id) { return id < flood.front(); }) == 511);
  CHECK(desk.depth() == 1024);
}

TEST_CASE("many connections give a client no more of the queue") {
  Desk desk(1, 100);
  for (std::uint64_t connection = 10; connection < 110; ++connection) desk.add({"alice", connection}, 1);
  const auto bobs = desk.add(bob, 50);
  const auto refused = desk.refused_for(Refusal::queue_full);
  CHECK(refused.size() == 50);
  CHECK(std::ranges::max(refused) < bobs.front());
}

TEST_CASE("many connections give a kind no more of its client's queue") {
  Desk desk(1, 100);
  for (std::uint64_t connection = 10; connection < 110; ++connection) desk.add({"alice", connection}, 1, kLong);
  const auto quick = desk.add(alice, 50);
  CHECK(std::ranges::max(desk.refused_for(Refusal::queue_full)) < quick.front());
}

TEST_CASE("a job of two lanes is admitted or refused as one, and fits any empty queue") {
  Desk desk(1, GENERATE(1, 3));
  desk.submit(alice, {.kind = kShort, .lanes = 2}, t0);
  CHECK(desk.take_refused().empty());
  const JobId second = desk.submit(alice, {.kind = kShort, .lanes = 2}, t0);
  CHECK(desk.refused_for(Refusal::queue_full) == std::vector{second});
}

TEST_CASE("a job of two lanes stays in one run") {
  Desk desk;
  const Kind kind = GENERATE(kShort, kNarrowing);
  const std::size_t singles_ahead = GENERATE(0, 7);
  desk.add(alice, singles_ahead, kind);
  const JobId pair = desk.submit(alice, {.kind = kind, .lanes = 2}, t0);
  const Run& run = desk.begin();
  CHECK(aboard(run, {pair}) == (singles_ahead == 0 ? 1 : 0));
  CHECK(run.lanes() == (singles_ahead > 0 ? 8 : kind == kNarrowing ? 2 : 1));
}

TEST_CASE("a job whose wait would outlast its deadline is refused at once, unless its claim is better") {
  Desk desk;
  desk.add(alice, 88);
  desk.begin();
  const auto late = desk.add(alice, 1, kShort, t0 + 1s);
  CHECK(desk.refused_for(Refusal::too_late) == late);
  desk.add(alice, 1, kShort, t0 + 2s);
  desk.add(bob, 1, kShort, t0 + 400ms);
  desk.add(alice_again, 1, kShort, t0 + 400ms);
  CHECK(desk.take_refused().empty());
}

TEST_CASE("a deadline needs room for the wait and the run, and a tenth more") {
  Desk desk;
  desk.add(alice, 1);
  desk.begin();
  const auto late = desk.add(bob, 1, kShort, t0 + 88ms - 1us);
  desk.add(bob, 1, kShort, t0 + 88ms + 1us);
  CHECK(desk.refused_for(Refusal::too_late) == late);
}

TEST_CASE("the wait is judged rightly behind a thousand connections with one job each") {
  Desk desk;
  for (std::uint64_t connection = 10; connection < 1010; ++connection) desk.add({"alice", connection}, 1);
  const auto late = desk.add(alice, 1, kShort, t0 + 17s);
  desk.add(alice_again, 1, kShort, t0 + 20s);
  CHECK(desk.refused_for(Refusal::too_late) == late);
}

TEST_CASE("an idle worker tries a job whatever it is thought to cost") {
  Desk desk;
  const auto ids = desk.add(alice, 1, kLong, t0 + 100ms);
  CHECK(desk.begin().jobs() == ids);
}

TEST_CASE("a job whose timeout has no room for a batch runs singly") {
  Desk desk;
  const auto urgent = desk.add(alice, 1, kShort, t0 + 100ms);
  desk.add(bob, 20);
  const Run& run = desk.begin();
  CHECK_FALSE(run.batched());
  CHECK(run.jobs() == urgent);
}

TEST_CASE("a worker lingers only just after a batch, and only for callers who may return") {
  Desk desk;
  desk.add(alice, 10);
  desk.complete(desk.begin(), t0);
  REQUIRE(desk.next(t0) == nullptr);
  const Time until = desk.linger_ends(t0).value();

  SECTION("they return") {
    desk.add(alice, 6);
    CHECK(desk.begin().jobs().size() == 8);
  }
  SECTION("they do not") { CHECK_FALSE(desk.begin(until).batched()); }
  SECTION("other work waits") {
    desk.add(bob, 1, kAlike);
    CHECK(desk.begin().kind() == kAlike);
  }
}

TEST_CASE("a linger lasts a sixteenth of a batch, and at most 20 ms") {
  const auto [kind, length] = GENERATE(table<Kind, std::chrono::microseconds>({{kShort, 8750us}, {kLong, 20ms}}));
  Desk desk;
  desk.add(alice, 10, kind);
  desk.complete(desk.begin(), t0);
  CHECK(desk.next(t0 + length - 1us) == nullptr);
  CHECK(desk.next(t0 + length + 1us) != nullptr);
}

TEST_CASE("there is no linger under light load") {
  Desk desk;
  desk.add(alice, 3);
  for (int job = 0; job < 3; ++job) desk.complete(desk.begin(), t0);
  desk.add(alice, 1, kShort, {}, t0 + 10ms);
  CHECK(desk.next(t0 + 10ms) != nullptr);
}

TEST_CASE("a long run pauses for a short job, and goes on afterwards") {
  Desk desk;
  desk.add(alice, 16, kLong);
  Run& slow = desk.begin();
  const std::vector<JobId> slow_jobs = slow.jobs();
  desk.charge(slow, {5ms, 5ms}, t0);
  CHECK(desk.preempt(slow, t0) == nullptr);

  const auto quick_jobs = desk.add(GENERATE(bob, alice_again, alice), 1);
  desk.charge(slow, {5ms, 5ms}, t0);
  Run* quick = desk.preempt(slow, t0);
  REQUIRE(quick != nullptr);
  CHECK(quick->jobs() == quick_jobs);
  desk.start(*quick);
  desk.complete(*quick, t0 + 40ms);

  CHECK(desk.next(t0 + 40ms) == &slow);
  CHECK(slow.jobs() == slow_jobs);
}

TEST_CASE("a run does not pause for one of like length, or while another worker is free") {
  const auto [workers, kind] = GENERATE(std::pair(1, kAlike), std::pair(2, kLong));
  Desk desk(workers);
  desk.add(alice, 1, kind);
  Run& run = desk.begin();
  desk.add(bob, 1);
  desk.charge(run, {5ms, 5ms}, t0);
  CHECK(desk.preempt(run, t0) == nullptr);
}

TEST_CASE("a client that cancels each job as it runs pays for it all the same") {
  const bool started = GENERATE(false, true);
  Desk desk;
  desk.add(alice, 3, kLong);
  const std::vector<JobId> bobs = desk.add(bob, 1);
  Run& run = *desk.next(t0);
  REQUIRE(run.kind() == kLong);
  if (started) desk.start(run);
  desk.remove(run.jobs().front());
  desk.charge(run, {100ms, 100ms}, t0);
  desk.abandon(run);
  CHECK(desk.begin().jobs() == bobs);
}

TEST_CASE("idleness earns no claim") {
  Desk desk;
  desk.add(bob, 1);
  desk.complete(desk.begin(), t0);
  const auto alices = desk.add(alice, 808);
  for (int batch = 0; batch < 100; ++batch) desk.complete(desk.begin(t0 + 1s), t0);
  desk.add(bob, 100);
  CHECK(aboard(desk.begin(t0 + 1s), alices) == 4);
}

TEST_CASE("a client's handshakes are finished before more are started, and other clients keep their share") {
  Desk desk;
  const auto starts = desk.add_steps(alice, 100, Step::start);
  // This deadline is too short for a place behind the starts.
  const auto finishes = desk.add_steps(alice_again, 6, Step::finish, t0 + 600ms);
  const auto others = desk.add_steps(bob, 4, Step::start);
  CHECK(desk.take_refused().empty());
  Run& first = desk.begin();
  CHECK((aboard(first, finishes) == 4 && aboard(first, others) == 4));
  desk.complete(first, t0 + 140ms);
  const Run& second = desk.begin(t0 + 140ms);
  CHECK((aboard(second, finishes) == 2 && aboard(second, starts) == 6));
}

TEST_CASE("a job that finishes a handshake pushes the newest start out of a full queue") {
  Desk desk(1, 4);
  const auto starts = desk.add_steps(alice, 4, Step::start);
  const auto finishes = desk.add_steps(alice, 5, Step::finish);
  CHECK(desk.refused_for(Refusal::queue_full) == std::vector{starts[3], starts[2], starts[1], starts[0], finishes[4]});
}

TEST_CASE("starts are shed from the first refusal until none waits") {
  Desk desk(1, 40);
  desk.add_steps(alice, 41, Step::start);
  CHECK(desk.refused_for(Refusal::queue_full).size() == 1);
  const auto run_batches = [&](int count) {
    while (count-- > 0) desk.complete(desk.begin(), t0);
  };
  run_batches(4);
  desk.add_steps(alice, 20, Step::start, {}, t0 + 560ms);
  CHECK(desk.refused_for(Refusal::shed).size() == 12);
  desk.add_steps(bob, 24, Step::start);
  CHECK(desk.take_refused().empty());
  run_batches(5);
  desk.add_steps(alice, 40, Step::start, {}, t0 + 1260ms);
  CHECK(desk.take_refused().empty());
}

TEST_CASE("shedding outlasts a lull for as long as the refused starts would have taken, up to two seconds") {
  const auto shed_from_next_wave = [](std::size_t refused, Time::duration lull) {
    Desk desk(1, 40);
    desk.add_steps(alice, 40 + refused, Step::start);
    CHECK(desk.take_refused().size() == refused);
    for (int batch = 0; batch < 5; ++batch) desk.complete(desk.begin(), t0);
    desk.add_steps(alice, 40, Step::start, {}, t0 + lull);
    return desk.refused_for(Refusal::shed).size();
  };
  CHECK(shed_from_next_wave(80, 1300ms) == 24);
  CHECK(shed_from_next_wave(80, 1500ms) == 0);
  CHECK(shed_from_next_wave(1000, 1900ms) == 24);
  CHECK(shed_from_next_wave(1000, 2100ms) == 0);
}

}  // namespace csidh::batcher
