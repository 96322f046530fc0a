// Throughput and fairness under load, with simulated workers, callers and time.
#include <algorithm>
#include <functional>
#include <map>
#include <random>

#include "daemon/batcher/batcher.h"
#include "tests/support/catch.h"

namespace csidh::batcher {
namespace {

using namespace std::chrono_literals;

struct Load {
  Owner owner;
  Kind kind = 0;
  std::size_t in_flight = 0;  ///< For a closed loop.
  double per_second = 0;      ///< For Poisson arrivals.
  std::optional<Seconds> timeout;
  std::size_t connections = 1;  ///< It sends on each in rotation.
  std::size_t lanes = 1;        ///< A handshake that finds the pool empty has two.
  double bad_share = 0;         ///< Of its keys.

  std::size_t sent = 0, answered = 0, refused = 0, late = 0;
  Seconds slowest{};
};

constexpr std::size_t kNewEachTime = SIZE_MAX;

/// The batcher's first estimates are wrong by half, and each run's time scatters by 3 %.
class Machine {
 public:
  static constexpr double kLongFactor = 17, kCheckShare = 0.02;
  Seconds length = 20s;

  /// With `narrows`, there are batches of two and four lanes too.
  Machine(std::size_t workers, Seconds single, Seconds batch, bool narrows = false)
      : truth_({estimate(single, batch, narrows)}),
        batcher_(workers, 4096,
                 {estimate(single / 2, batch / 2, narrows),
                  estimate(single * kLongFactor / 2, batch * kLongFactor / 2, narrows)}),
        idle_(workers) {}

  /// Answers in length with every lane full.
  [[nodiscard]] double capacity() const {
    return static_cast<double>(idle_ * kBatchSize) * (length / truth_.of(0, kBatchSize));
  }

  void after(Seconds delay, std::function<void()> event) { events_.emplace(now_ + ticks(delay), std::move(event)); }

  void run(std::initializer_list<Load*> loads) {
    for (Load* load : loads) {
      for (std::size_t i = 0; i < load->in_flight; ++i) after(turnaround(), [=, this] { send(*load); });
      if (load->per_second > 0) arrive(*load);
    }
    while (!events_.empty() && events_.begin()->first < Time() + length) {
      auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
      for (Run* run = nullptr; idle_ > 0 && (run = batcher_.next(now_)) != nullptr; --idle_) work_on(*run);
      for (const auto [job, why] : batcher_.take_refused()) {
        Load& load = *sent_.extract(job).mapped().load;
        ++(why == Refusal::expired ? load.late : load.refused);
      }
      if (const auto wake = batcher_.linger_ends(now_); wake && !events_.contains(*wake)) events_.emplace(*wake, [] {});
    }
  }

 private:
  struct Sent {
    Load* load;
    Time at;
    bool bad;
    bool checked = false;
  };

  static Estimate estimate(Seconds single, Seconds batch, bool narrows) {
    if (!narrows) return {single, {{8, batch}}};
    return {single, {{2, single + (batch - single) * 0.2}, {4, single + (batch - single) * 0.42}, {8, batch}}};
  }

  static Time::duration ticks(Seconds time) { return std::chrono::duration_cast<Time::duration>(time); }
  Seconds turnaround() { return Seconds(std::uniform_real_distribution(0.0002, 0.002)(random_)); }

  void arrive(Load& load) {
    after(Seconds(std::exponential_distribution(load.per_second)(random_)), [&] {
      send(load);
      arrive(load);
    });
  }

  void send(Load& load) {
    ++load.sent;
    const Owner owner{load.owner.client, load.owner.connection + load.sent % load.connections};
    const auto deadline = load.timeout ? std::optional(now_ + ticks(*load.timeout)) : std::nullopt;
    sent_[batcher_.submit(owner, {load.kind, deadline, load.lanes}, now_)] = {
        &load, now_, std::bernoulli_distribution(load.bad_share)(random_)};
  }

  [[nodiscard]] Seconds cost(Kind kind, std::size_t lanes) const {
    return truth_.of(0, lanes) * (kind == 0 ? 1 : kLongFactor);
  }

  /// Begins to validate the keys of loads that may have bad ones. False if there are none.
  bool check(Run& run) {
    const auto count = std::ranges::count_if(run.jobs(), [&](JobId id) {
      return sent_.at(id).load->bad_share > 0 && !std::exchange(sent_.at(id).checked, true);
    });
    if (count == 0) return false;
    const Seconds time = cost(run.kind(), count) * kCheckShare;
    after(time, [&run, time, this] {
      batcher_.charge(run, {time, time}, now_);
      for (const JobId id : std::vector(run.jobs())) {
        if (!sent_.at(id).bad) continue;
        batcher_.remove(id);
        Load& load = *sent_.extract(id).mapped().load;
        if (load.in_flight > 0) after(turnaround(), [&] { send(load); });
      }
      batcher_.top_up(run, now_);
      work_on(run);
    });
    return true;
  }

  void work_on(Run& run) {
    if (!run.started()) {
      if (run.jobs().empty()) {
        batcher_.abandon(run);
        return after(0s, [this] { ++idle_; });
      }
      if (check(run)) return;
      batcher_.start(run);
      const std::size_t repeats = run.batched() ? 1 : sent_.at(run.jobs().front()).load->lanes;
      left_[&run] = cost(run.kind(), run.lanes()) * repeats * std::normal_distribution(1.0, 0.03)(random_);
    }
    const Seconds slice = std::min<Seconds>(left_[&run], 5ms);
    after(slice, [&run, slice, this] {
      batcher_.charge(run, {slice, slice}, now_);
      left_[&run] -= slice;
      if (left_[&run] <= 0s) return end(run);
      Run* shorter = batcher_.preempt(run, now_);
      work_on(shorter != nullptr ? *shorter : run);
    });
  }

  void end(Run& run) {
    for (const JobId id : run.jobs()) {
      const Sent sent = sent_.extract(id).mapped();
      Load& load = *sent.load;
      load.slowest = std::max<Seconds>(load.slowest, now_ - sent.at);
      ++(!load.timeout || now_ - sent.at <= *load.timeout ? load.answered : load.late);
      if (load.in_flight > 0) after(turnaround(), [&] { send(load); });
    }
    batcher_.finish(run, now_);
    ++idle_;
  }

  Costs truth_;
  Batcher batcher_;
  std::size_t idle_;
  Time now_;
  std::mt19937_64 random_{1};
  std::multimap<Time, std::function<void()>> events_;
  std::map<JobId, Sent> sent_;
  std::map<const Run*, Seconds> left_;
};

double share(std::size_t part, double whole) { return static_cast<double>(part) / whole; }

}  // namespace

TEST_CASE("throughput has no cliff from 1 to 32 in flight, and eight for each worker fill its lanes") {
  const std::size_t workers = GENERATE(1, 2);
  const Seconds single = GENERATE(30ms, 60ms);
  const bool narrows = GENERATE(false, true);
  std::size_t best = 0;
  for (std::size_t in_flight = 1; in_flight <= 32; ++in_flight) {
    Machine machine(workers, single, 160ms, narrows);
    const double capacity = machine.capacity();
    Load load{.owner = {"alice", 1}, .in_flight = in_flight};
    machine.run({&load});
    CAPTURE(workers, single.count(), narrows, in_flight);
    CHECK(share(load.answered, static_cast<double>(best)) > 0.95);
    if (in_flight >= workers * kBatchSize) CHECK(share(load.answered, capacity) > 0.95);
    best = std::max(best, load.answered);
  }
}

TEST_CASE(
    "at ten times capacity with 500 ms deadlines, nine tenths of capacity is useful and a light client is served") {
  const std::size_t workers = GENERATE(1, 2);
  const Seconds batch = GENERATE(80ms, 160ms, 240ms, 300ms);
  const bool connection_each = GENERATE(false, true);
  const bool narrows = GENERATE(false, true);
  Machine machine(workers, batch / 3.5, batch, narrows);
  const double capacity = machine.capacity();
  Load heavy{.owner = {"alice", 100},
             .per_second = 10 * capacity / machine.length.count(),
             .timeout = 500ms,
             .connections = connection_each ? kNewEachTime : 1};
  Load light{.owner = {connection_each ? "bob" : "alice", 1}, .per_second = 2, .timeout = 500ms};
  machine.run({&heavy, &light});
  CAPTURE(workers, batch.count(), connection_each, narrows);
  CHECK(share(heavy.answered + light.answered, capacity) > 0.9);
  // After the longest batch there is time for just one more job, so some light requests get in each other's way.
  CHECK(share(light.answered, static_cast<double>(light.sent)) > (batch < 300ms ? 0.9 : 0.8));
  CHECK(share(heavy.refused + heavy.answered, static_cast<double>(heavy.sent)) > 0.98);
}

TEST_CASE("a proxy's handshakes lose only the excess, from once to ten times capacity") {
  const std::size_t workers = GENERATE(1, 2), connections = GENERATE(as<std::size_t>(), 8, kNewEachTime);
  const Seconds batch = GENERATE(50ms, 250ms);
  const double overload = GENERATE(1.1, 3.0, 10.0);
  Machine machine(workers, batch / 3.5, batch, true);
  const double capacity = machine.capacity() / 2;
  Load proxy{{"proxy", 1}, 0, 0, overload * capacity / machine.length.count(), 900ms, connections, 2};
  machine.run({&proxy});
  CAPTURE(workers, connections, batch.count(), overload);
  CHECK(share(proxy.answered, capacity) > 0.93);
  CHECK(share(proxy.late, static_cast<double>(proxy.answered)) < 0.02);
}

TEST_CASE("two groups of one proxy share its time, however many connections each uses") {
  const std::size_t workers = GENERATE(1, 2), connections = GENERATE(as<std::size_t>(), 8, kNewEachTime);
  const Seconds batch = GENERATE(50ms, 150ms);
  const double overload = GENERATE(0.6, 10.0);
  Machine machine(workers, batch / 3.5, batch, true);
  machine.length = 60s;
  const double capacity = machine.capacity() / 2, long_capacity = capacity / Machine::kLongFactor;
  Load quick{{"proxy", 1}, 0, 0, overload * capacity / machine.length.count(), 900ms, connections, 2};
  Load slow{{"proxy", 1}, 1, 0, 10 * long_capacity / machine.length.count(), 9s, connections, 2};
  machine.run({&quick, &slow});
  CAPTURE(workers, connections, batch.count(), overload);
  CHECK(share(quick.answered, capacity / 2) > 0.8);
  CHECK(share(slow.answered, long_capacity / 2) > 0.8);
}

TEST_CASE("a long job that is admitted beside a busy caller meets its deadline, though it is paused") {
  const std::size_t workers = GENERATE(1, 2);
  const Seconds timeout = GENERATE(1s, 2s, 4s);
  Machine machine(workers, 15ms, 50ms, true);
  machine.length = 40s;
  Load busy{.owner = {GENERATE("alice", "bob"), 1}, .in_flight = 32};
  Load slow{.owner = {"alice", 2}, .kind = 1, .per_second = GENERATE(1.5, 30.0), .timeout = timeout};
  machine.after(5s, [&] { slow.late = 0; });  // By then the first estimates have been corrected.
  machine.run({&busy, &slow});
  CAPTURE(workers, timeout.count(), busy.owner.client, slow.per_second, slow.answered);
  CHECK(slow.answered > 30);
  CHECK(slow.late == 0);
}

TEST_CASE("a flood of bad keys costs another client no more than half, and its own client little beyond the checks") {
  Machine machine(1, 40ms, 160ms, GENERATE(false, true));
  const double capacity = machine.capacity();
  SECTION("from another client") {
    Load honest{.owner = {"alice", 1}, .in_flight = 32};
    Load flood{.owner = {"bob", 2},
               .in_flight = 200,
               .connections = GENERATE(as<std::size_t>(), 1, kNewEachTime),
               .bad_share = 1};
    machine.run({&honest, &flood});
    CHECK(share(honest.answered, capacity) > 0.47);
  }
  SECTION("among a proxy's handshakes") {
    Load proxy{.owner = {"proxy", 1}, .in_flight = 200, .connections = 8, .lanes = 2, .bad_share = 0.8};
    machine.run({&proxy});
    CHECK(share(proxy.answered, capacity / 2) > 0.75);
  }
}

TEST_CASE("nothing is refused at half of capacity") {
  Machine machine(1, 40ms, 160ms);
  Load load{.owner = {"alice", 1}, .per_second = 25, .timeout = 1s};
  machine.run({&load});
  CHECK(load.refused == 0);
  CHECK(load.slowest < 600ms);
}

TEST_CASE("clients share the processor equally, whatever their jobs cost and however many connections they open") {
  Machine machine(1, 40ms, 160ms);
  const double capacity = machine.capacity();
  Load slow{.owner = {"alice", 100},
            .kind = 1,
            .in_flight = 200,
            .connections = GENERATE(as<std::size_t>(), 1, kNewEachTime)};
  Load quick{.owner = {"bob", 1}, .in_flight = 16};
  machine.run({&slow, &quick});
  CHECK(share(quick.answered, capacity) > 0.45);
  CHECK(share(slow.answered, capacity / Machine::kLongFactor) > 0.4);
  CHECK(quick.slowest < 1s);
}

TEST_CASE("a short job does not wait for a long batch") {
  Machine machine(GENERATE(1, 2), 40ms, 160ms);
  Load slow{.owner = {"alice", 1}, .kind = 1, .in_flight = 64};
  Load quick{.owner = {GENERATE("alice", "bob"), 2}, .in_flight = 1, .timeout = 500ms};
  machine.run({&slow, &quick});
  CHECK(quick.refused == 0);
  CHECK(quick.answered > 200);
  CHECK(quick.slowest < 150ms);
  CHECK(slow.answered >= 24);
}

TEST_CASE("a lasting connection is not starved by a stream of new ones") {
  Machine machine(1, 40ms, 160ms);
  Load stream{.owner = {"alice", 100}, .in_flight = 31, .connections = kNewEachTime};
  Load lasting{.owner = {"alice", 1}, .in_flight = 8};
  machine.run({&stream, &lasting});
  CHECK(lasting.answered >= stream.answered / 40);
}

}  // namespace csidh::batcher
