#include "sdk/core/shared_batches.h"

#include <sched.h>
#include <semaphore.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <exception>
#include <list>

#include "lib/base/cores.h"
#include "lib/base/shared.h"

namespace csidh::sdk {
namespace {

/// The cores that a thread may run on. Only threads with the same ones compete, so pinned threads each keep theirs.
class Cores {
 public:
  Cores() { sched_getaffinity(0, sizeof set_, set_.data()); }

  bool operator==(const Cores& other) const { return CPU_EQUAL_S(sizeof set_, set_.data(), other.set_.data()); }

  /// As many as the process's quota can keep busy.
  [[nodiscard]] std::size_t usable() const {
    static constinit std::atomic<int> quota = 0;  // Reading it takes too long for each call.
    if (quota == 0) quota = static_cast<int>(std::clamp(std::ceil(cpu_quota().value_or(kMost)), 1.0, double{kMost}));
    return std::clamp(CPU_COUNT_S(sizeof set_, set_.data()), 1, quota.load());
  }

 private:
  static constexpr int kMost = 8192;  ///< That Linux supports.
  std::array<cpu_set_t, kMost / CPU_SETSIZE> set_{};
};

/// It may be destroyed as soon as `wait` returns, which std::binary_semaphore does not promise.
class Bell {
 public:
  Bell() { sem_init(&semaphore_, 0, 0); }
  Bell(const Bell&) = delete;
  ~Bell() { sem_destroy(&semaphore_); }

  void ring() { sem_post(&semaphore_); }
  void wait() {
    while (sem_wait(&semaphore_) != 0) {  // A signal interrupted it.
    }
  }

 private:
  sem_t semaphore_{};
};

struct Caller {
  std::span<Operation> operations;
  std::string_view backend;
  const Suite* suite = nullptr;
  std::size_t lanes = 0;
  bool only_validates = true;  ///< That takes a small part of an action's time, so it gets batches of its own.
  Cores cores;
  bool computes = false;
  std::vector<Caller*> company;  ///< Those that it computes for, itself first.
  std::exception_ptr thrown;
  Bell bell;

  [[nodiscard]] bool competes_with(const Caller& other) const {
    return suite->field == other.suite->field && cores == other.cores;
  }
  [[nodiscard]] bool can_join(const Caller& other) const {
    return suite == other.suite && backend == other.backend && only_validates == other.only_validates &&
           cores == other.cores;
  }
};

/// Each thread is in it once at most.
struct Queue {
  std::list<Caller*> computing, waiting;

  /// The threads were the parent's.
  void forked() {
    computing.clear();
    waiting.clear();
  }

  /// Gives whether it may compute at once.
  bool join(Caller& caller, std::size_t cores) {
    const auto rivals =
        std::ranges::count_if(computing, [&](const Caller* each) { return each->competes_with(caller); });
    caller.computes = std::cmp_less(rivals, cores);
    (caller.computes ? computing : waiting).push_back(&caller);
    return caller.computes;
  }

  /// Needs room in `company`, so that it cannot fail.
  void gather_company(Caller& caller) {
    std::size_t lanes = caller.lanes;
    for (auto each = waiting.begin(); each != waiting.end() && lanes < kLanes;) {
      if (!(*each)->can_join(caller) || lanes + (*each)->lanes > kLanes) {
        ++each;
        continue;
      }
      lanes += (*each)->lanes;
      caller.company.push_back(*each);
      each = waiting.erase(each);
    }
  }

  /// Hands the caller's core to the rival that has waited longest.
  void leave(Caller& caller) {
    computing.remove(&caller);
    const auto heir = std::ranges::find_if(waiting, [&](const Caller* each) { return each->competes_with(caller); });
    if (heir == waiting.end()) return;
    computing.splice(computing.end(), waiting, heir);
    (*heir)->computes = true;
    (*heir)->bell.ring();
  }
};

void compute_for(const Exchanger& computer, std::span<Caller* const> company) {
  std::vector<Operation> batch;
  for (const Caller* each : company) batch.insert(batch.end(), each->operations.begin(), each->operations.end());
  computer.begin(batch)->finish();
  auto result = batch.begin();
  for (const Caller* each : company) {
    for (Operation& operation : each->operations) operation = std::move(*result++);
  }
}

}  // namespace

void compute_in_shared_batches(const Exchanger& computer, std::string_view backend, std::span<Operation> operations) {
  Caller caller{operations, backend};
  for (const Operation& operation : operations) {
    if (operation.error) continue;
    caller.suite = operation.suite;
    caller.lanes += std::max<std::size_t>(operation.actions(), 1);
    caller.only_validates &= operation.actions() == 0;
  }
  if (caller.lanes == 0) return;
  if (caller.lanes >= kLanes) return computer.begin(operations)->finish();

  caller.company.reserve(kLanes);
  caller.company.push_back(&caller);
  const std::size_t cores = caller.cores.usable();
  if (const bool at_once = Shared<Queue>()->join(caller, cores); !at_once) caller.bell.wait();
  if (caller.computes) {
    Shared<Queue>()->gather_company(caller);
    try {
      compute_for(computer, caller.company);
    } catch (const std::exception&) {
      for (Caller* each : caller.company) each->thrown = std::current_exception();
    }
    for (Caller* each : std::span(caller.company).subspan(1)) each->bell.ring();
    Shared<Queue>()->leave(caller);
  }
  if (caller.thrown) std::rethrow_exception(caller.thrown);
}

std::size_t waiting_callers() { return Shared<Queue>()->waiting.size(); }

}  // namespace csidh::sdk
