#include "provider/local_queue.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "lib/base/cpu.h"
#include "lib/base/shared.h"

namespace csidh::provider {
namespace {

struct Entry {
  const QueuePlace* place;
  Sleeper* sleeper;
  const Field* field;
  std::thread::id loop;  ///< No thread, for a job that blocks.
  bool runs = false;

  [[nodiscard]] bool competes_with(const Entry& other) const { return field == other.field && loop == other.loop; }
};

/// In order of arrival.
struct Queue : std::vector<Entry> {
  /// The jobs were the parent's.
  void forked() { clear(); }
};

}  // namespace

Status QueuePlace::join(const Field& field, bool on_event_loop, Sleeper& sleeper) {
  Entry entry{this, &sleeper, &field, on_event_loop ? std::this_thread::get_id() : std::thread::id()};
  const Shared<Queue> queue;
  if (std::cmp_greater_equal(std::ranges::count(*queue, &field, &Entry::field), kMaxLocalJobs)) {
    return Error{Reason::local_queue_full,
                 std::to_string(kMaxLocalJobs) + " handshakes already compute in process, or wait to"};
  }
  // An event loop always gets its one job: the host has chosen how many loops share the cores.
  const auto rivals = std::ranges::count_if(*queue, [&](const Entry& other) { return other.competes_with(entry); });
  entry.runs = std::cmp_less(rivals, on_event_loop ? 1 : std::max<std::size_t>(2, allowed_cores()));
  queue->push_back(entry);
  return Ok{};
}

bool QueuePlace::may_run() const {
  return std::ranges::any_of(*Shared<Queue>(),
                             [this](const Entry& entry) { return entry.place == this && entry.runs; });
}

QueuePlace::~QueuePlace() {
  const Shared<Queue> queue;
  const auto own = std::ranges::find(*queue, this, &Entry::place);
  if (own == queue->end()) return;
  const auto heir =
      std::ranges::find_if(*queue, [&](const Entry& other) { return !other.runs && other.competes_with(*own); });
  if (own->runs && heir != queue->end()) {
    heir->runs = true;
    heir->sleeper->wake();
  }
  queue->erase(own);
}

}  // namespace csidh::provider
