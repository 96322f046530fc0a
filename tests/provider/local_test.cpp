// Computing in process: the answers, the turns and the deadlines.
#include "provider/local.h"

#include <poll.h>
#include <sys/wait.h>

#include <list>
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/data.h"

namespace csidh::provider {
namespace {

using namespace std::chrono_literals;

GroupSettings local_group() { return {"group", 1, *find_suite("ctidh-512"), 1s, 4s}; }

Progress compute(const Work& work, int* slices = nullptr) {
  for (Local local(work, true, nullptr);;) {
    Progress progress = local.advance({});
    if (!std::holds_alternative<Wait>(progress)) return progress;
    if (slices != nullptr) ++*slices;
  }
}

bool is_woken(const Turn& turn) {
  pollfd watched{turn.descriptor(), POLLIN, 0};
  return poll(&watched, 1, 0) == 1;
}

}  // namespace

TEST_CASE("decapsulation gives the vector's secret, in many slices") {
  const test::Exchange vector = test::vectors_of("ctidh-512").exchanges.back();
  int slices = 0;
  const Progress progress = compute({Work::Kind::decapsulate, local_group(), vector.public_key, vector.peer_public_key,
                                     SecretBytes(vector.private_key.begin(), vector.private_key.end())},
                                    &slices);
  CHECK(to_hex(std::get<Answer>(progress).secret) == to_hex(vector.kem_secret));
  CHECK(slices > 1);
}

TEST_CASE("a bad key is refused in process with its reason") {
  for (const test::RefusedKey& refused : test::vectors_of("ctidh-512").refused_public_keys) {
    CHECK(std::get<Error>(compute({Work::Kind::encapsulate, local_group(), refused.key})).reason == refused.reason);
  }
}

TEST_CASE("waiting for a turn and computing each have a deadline") {
  const Work work{Work::Kind::generate, local_group()};
  const Clock::time_point start;
  auto first = std::make_unique<Local>(work, true, nullptr);
  Local second(work, true, nullptr), third(work, true, nullptr);
  CHECK(std::get<Wait>(first->advance(start)).descriptor < 0);
  CHECK(std::get<Wait>(second.advance(start)).until == start + 4s);
  CHECK(std::get<Wait>(third.advance(start)).descriptor >= 0);

  first.reset();
  CHECK(std::get<Wait>(second.advance(start + 3s)).descriptor < 0);
  CHECK(std::holds_alternative<Wait>(third.advance(start + 4s - 1ns)));
  CHECK(std::get<Error>(third.advance(start + 4s)).code == Code::deadline_exceeded);
  CHECK(std::holds_alternative<Wait>(second.advance(start + 7s - 1ns)));
  CHECK(std::get<Error>(second.advance(start + 7s)).code == Code::deadline_exceeded);
}

TEST_CASE("an event loop runs one job at a time, in order, and the queue is bounded") {
  std::list<Turn> turns(256);
  for (Turn& turn : turns) REQUIRE(turn.join(true));
  CHECK(Turn().join(true).error().reason == "LOCAL_QUEUE_FULL");
  CHECK(std::ranges::count_if(turns, &Turn::granted) == 1);

  turns.erase(std::next(turns.begin()));
  CHECK(std::ranges::count_if(turns, is_woken) == 0);
  turns.pop_front();
  CHECK(turns.front().granted());
  CHECK(is_woken(turns.front()));
  CHECK(std::ranges::count_if(turns, &Turn::granted) == 1);

  bool other_loop_runs = false;
  std::thread([&] {
    Turn turn;
    other_loop_runs = turn.join(true) && turn.granted();
  }).join();
  CHECK(other_loop_runs);
}

TEST_CASE("jobs that block share the cores") {
  std::list<Turn> turns(kMaxTurns);
  for (Turn& turn : turns) REQUIRE(turn.join(false));
  const std::size_t running = std::ranges::count_if(turns, &Turn::granted);
  CHECK(running >= 2);
  CHECK(running <= std::max(2U, std::thread::hardware_concurrency()));
}

TEST_CASE("a forked child does not wait for its parent's turn") {
  Turn parents;
  REQUIRE(parents.join(true));
  const pid_t child = fork();
  if (child == 0) {
    Turn own;
    _exit(own.join(true) && own.granted() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

}  // namespace csidh::provider
