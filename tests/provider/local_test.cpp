// Computing in process: the answers, the queues and the deadlines.
#include "provider/local.h"

#include <sys/wait.h>

#include <list>
#include <thread>

#include "sdk/core/in_process.h"
#include "tests/provider/test_sleeper.h"
#include "tests/support/data.h"

namespace csidh::provider {
namespace {

using namespace std::chrono_literals;

const GroupSettings kLocalGroup{"group", 1, *find_suite("ctidh-512"), 1s, 4s};

struct Computing {
  explicit Computing(Operation asked = {Operation::Kind::generate_key_pair, kLocalGroup.suite})
      : operation(std::move(asked)) {}

  Operation operation;
  sdk::InProcess in_process{{.slice = kSlice}};
  TestSleeper sleep;
  Local local{operation, kLocalGroup, in_process, sleep.sleeper, true};

  int slices_to_end() {
    int slices = 1;
    while (local.advance({})) ++slices;
    return slices;
  }
};

struct Queued {
  TestSleeper sleep;
  QueuePlace place;

  Status join(bool on_event_loop, const Field& field = fields()[0]) {
    return place.join(field, on_event_loop, sleep.sleeper);
  }
  [[nodiscard]] bool may_run() const { return place.may_run(); }
  bool is_woken() { return sleep.is_ready_for({net::Time::max()}); }
};

}  // namespace

TEST_CASE("decapsulation gives the vector's secret, in many slices") {
  const test::Exchange vector = test::vectors_of("ctidh-512").exchanges.back();
  Computing job({Operation::Kind::decapsulate, kLocalGroup.suite,
                 *PrivateKey::parse(*kLocalGroup.suite, vector.private_key), "", vector.peer_public_key,
                 vector.public_key});
  CHECK(job.slices_to_end() > 2);
  CHECK(to_hex(job.operation.secret) == to_hex(vector.kem_secret));
}

TEST_CASE("a bad key is refused in process with its reason") {
  for (const test::RefusedKey& refused : test::vectors_of("ctidh-512").refused_public_keys) {
    Computing job({.kind = Operation::Kind::encapsulate, .suite = kLocalGroup.suite, .peer = refused.key});
    job.slices_to_end();
    CHECK(name_of(job.operation.error.value().reason) == refused.reason);
  }
}

TEST_CASE("waiting in the queue and computing each have a deadline") {
  const net::Time start;
  auto first = std::make_unique<Computing>();
  Computing second, third;
  CHECK(first->local.advance(start).value().until == start);
  CHECK(second.local.advance(start).value().until == start + 4s);
  CHECK(third.local.advance(start).value().until == start + 4s);

  first.reset();
  CHECK(second.local.advance(start + 3s).value().until == start + 3s);
  CHECK(third.local.advance(start + 4s - 1ns));
  CHECK_FALSE(third.local.advance(start + 4s));
  CHECK(second.local.advance(start + 7s - 1ns));
  CHECK_FALSE(second.local.advance(start + 7s));
  for (const Computing* job : {&second, &third}) CHECK(job->operation.error.value().code == Code::deadline_exceeded);
}

TEST_CASE("an event loop runs one job of a field at a time, in order, and each field's queue is bounded") {
  std::list<Queued> jobs(256);
  for (Queued& job : jobs) REQUIRE(job.join(true));
  CHECK(Queued().join(true).error().reason == Reason::local_queue_full);
  CHECK(std::ranges::count_if(jobs, &Queued::may_run) == 1);

  Queued of_another_field;
  CHECK((of_another_field.join(true, fields()[1]) && of_another_field.may_run()));

  jobs.erase(std::next(jobs.begin()));
  CHECK(std::ranges::count_if(jobs, &Queued::is_woken) == 0);
  jobs.pop_front();
  CHECK(jobs.front().may_run());
  CHECK(jobs.front().is_woken());
  CHECK(std::ranges::count_if(jobs, &Queued::may_run) == 1);

  bool other_loop_runs = false;
  std::thread([&] {
    Queued job;
    other_loop_runs = job.join(true) && job.may_run();
  }).join();
  CHECK(other_loop_runs);
}

TEST_CASE("jobs that block share the cores") {
  std::list<Queued> jobs(kMaxLocalJobs);
  for (Queued& job : jobs) REQUIRE(job.join(false));
  const std::size_t running = std::ranges::count_if(jobs, &Queued::may_run);
  CHECK(running >= 2);
  CHECK(running <= std::max(2U, std::thread::hardware_concurrency()));
}

TEST_CASE("a forked child does not wait for its parent's job") {
  Queued parents;
  REQUIRE(parents.join(true));
  const pid_t child = fork();
  if (child == 0) {
    Queued own;
    _exit(own.join(true) && own.may_run() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

}  // namespace csidh::provider
