// Which waiting calls share a batch. The test decides when each batch ends, so nothing depends on timing.
#include "sdk/core/shared_batches.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <list>

#include "tests/support/catch.h"

namespace csidh::test {
namespace {

/// Answers each operation with its peer's bytes. A batch with the number 0 lasts until `release`, and 99 throws.
class HeldComputer final : public sdk::Exchanger {
 public:
  [[nodiscard]] bool holds_keys() const override { return false; }

  [[nodiscard]] std::unique_ptr<sdk::Pending> begin(std::span<Operation> operations) const override {
    struct Done final : sdk::Pending {
      std::optional<sdk::Wait> advance(net::Time /*now*/) override { return std::nullopt; }
    };
    Bytes numbers;
    for (Operation& operation : operations) {
      numbers.push_back(operation.peer.front());
      operation.secret = {numbers.back()};
    }
    {
      const std::lock_guard lock(mutex_);
      batches_.push_back(numbers);
    }
    if (numbers.front() == 0) released_.wait();
    if (numbers.front() == 99) throw std::bad_alloc();
    return std::make_unique<Done>();
  }

  void release() { gate_.set_value(); }
  std::vector<Bytes> batches() const {
    const std::lock_guard lock(mutex_);
    return batches_;
  }

 private:
  std::promise<void> gate_;
  std::shared_future<void> released_ = gate_.get_future();
  mutable std::mutex mutex_;
  mutable std::vector<Bytes> batches_;
};

/// Callers on one core, which the call numbered 0 occupies.
struct OneBusyCore {
  OneBusyCore() {
    CPU_SET(sched_getcpu(), &core);
    call(0);
  }

  int perform(std::uint8_t number, const char* suite, Operation::Kind kind) const {
    sched_setaffinity(0, sizeof core, &core);
    Operation operation{.kind = kind, .suite = *find_suite(suite), .peer = {number}};
    sdk::compute_in_shared_batches(computer, "auto", {&operation, 1});
    return operation.secret.at(0);
  }

  /// Returns once the call waits or computes.
  void call(std::uint8_t number, const char* suite = "ctidh-512", Operation::Kind kind = Operation::Kind::derive) {
    const auto arrived = [&] { return sdk::waiting_callers() + computer.batches().size(); };
    const std::size_t before = arrived();
    answers.emplace_back(number, std::async(std::launch::async, &OneBusyCore::perform, this, number, suite, kind));
    while (arrived() == before) std::this_thread::yield();
  }

  std::vector<Bytes> finish() {
    computer.release();
    for (auto& [number, answer] : answers) CHECK(answer.get() == number);
    return computer.batches();
  }

  cpu_set_t core{};
  HeldComputer computer;
  std::list<std::pair<int, std::future<int>>> answers;
};

}  // namespace

TEST_CASE_METHOD(OneBusyCore, "waiting calls go in eights, in order of arrival") {
  for (std::uint8_t number = 1; number <= 10; ++number) call(number);
  CHECK(finish() == std::vector<Bytes>{{0}, {1, 2, 3, 4, 5, 6, 7, 8}, {9, 10}});
}

TEST_CASE_METHOD(OneBusyCore, "a batch has one suite and eight actions, and validations keep to themselves") {
  call(1, "ctidh-511");
  call(2, "ctidh-511", Operation::Kind::validate);
  for (std::uint8_t number = 3; number <= 7; ++number) call(number, "ctidh-512", Operation::Kind::encapsulate);
  call(8, "ctidh-511");
  call(9, "ctidh-511", Operation::Kind::validate);
  CHECK(finish() == std::vector<Bytes>{{0}, {1, 8}, {2, 9}, {3, 4, 5, 6}, {7}});
}

TEST_CASE_METHOD(OneBusyCore, "a call does not wait for one of another field") {
  call(1, "ctidh-1024");
  CHECK(computer.batches() == std::vector<Bytes>{{0}, {1}});
  finish();
}

TEST_CASE_METHOD(OneBusyCore, "what a batch throws reaches all in it, and the next batch still runs") {
  call(99);
  call(1);
  call(2, "ctidh-511");
  computer.release();
  for (auto& [number, answer] : answers) {
    if (number == 99 || number == 1) {
      CHECK_THROWS_AS(answer.get(), std::bad_alloc);
    } else {
      CHECK(answer.get() == number);
    }
  }
}

TEST_CASE_METHOD(OneBusyCore, "a forked child does not wait for its parent's threads") {
  call(1);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(perform(7, "ctidh-512", Operation::Kind::derive));
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK((WIFEXITED(status) && WEXITSTATUS(status) == 7));
  finish();
}

}  // namespace csidh::test
