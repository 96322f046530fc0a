#include "provider/turn.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "lib/base/cpu.h"
#include "provider/shared.h"

namespace csidh::provider {
namespace {

struct Place {
  const Turn* turn;
  std::thread::id loop;  ///< No thread, for a job that blocks.
};

struct Queue {
  std::vector<Place> running, waiting;

  [[nodiscard]] bool can_run(const Place& place) const {
    // An event loop always gets its one job: the host has chosen how many loops share the cores.
    if (place.loop != std::thread::id()) return std::ranges::count(running, place.loop, &Place::loop) == 0;
    return std::cmp_less(std::ranges::count(running, std::thread::id(), &Place::loop),
                         std::max<std::size_t>(2, allowed_cores()));
  }

  /// The jobs were the parent's.
  void forked() {
    running.clear();
    waiting.clear();
  }
};

}  // namespace

Status Turn::join(bool on_event_loop) {
  const Place place{this, on_event_loop ? std::this_thread::get_id() : std::thread::id()};
  const Shared<Queue> queue;
  if (queue->running.size() + queue->waiting.size() >= kMaxTurns) {
    return Error{Code::resource_exhausted, "LOCAL_QUEUE_FULL",
                 std::to_string(kMaxTurns) + " handshakes already compute in process, or wait to"};
  }
  if (queue->can_run(place)) {
    queue->running.push_back(place);
    return Ok{};
  }
  wake_ = net::Descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!wake_) return Error{Code::resource_exhausted, "", net::system_error("cannot wait for a turn").message};
  queue->waiting.push_back(place);
  return Ok{};
}

bool Turn::granted() const { return std::ranges::count(Shared<Queue>()->running, this, &Place::turn) != 0; }

Turn::~Turn() {
  const Shared<Queue> queue;
  std::erase_if(queue->waiting, [this](const Place& place) { return place.turn == this; });
  const auto own = std::ranges::find(queue->running, this, &Place::turn);
  if (own == queue->running.end()) return;

  const auto heir = std::ranges::find(queue->waiting, own->loop, &Place::loop);
  if (heir == queue->waiting.end()) {
    queue->running.erase(own);
    return;
  }
  *own = *heir;
  queue->waiting.erase(heir);
  eventfd_write(own->turn->descriptor(), 1);
}

}  // namespace csidh::provider
