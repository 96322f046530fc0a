// How a job sleeps: on one descriptor, which becomes readable for its socket, for its deadline, or when it is woken.
#pragma once

#include <memory>

#include "lib/net/descriptor.h"
#include "provider/descriptor_claim.h"
#include "sdk/core/pending.h"

namespace csidh::provider {

/// An epoll set. It stays the same while the descriptors inside it, which jobs share, come and go.
struct WaitSet {
  DescriptorClaim claim;
  net::Descriptor descriptor;

  static Result<WaitSet> open(std::size_t max_descriptors);
};

class Sleeper {
 public:
  explicit Sleeper(std::size_t max_descriptors) : max_descriptors_(max_descriptors) {}
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;
  /// Leaves its set empty.
  ~Sleeper();

  /// Makes `set` readable once the wait is over. It must be the same set each time, and outlive this.
  Status lie_down(const WaitSet& set, const sdk::Wait& wait);
  void get_up();

  /// Ends the present wait, or else the next. Any thread may call it.
  void wake();

  [[nodiscard]] std::size_t max_descriptors() const { return max_descriptors_; }

 private:
  struct Alarm;
  struct Alarms;

  Status join_alarm();
  bool control(int operation, int descriptor, short events = POLLIN) const;

  std::size_t max_descriptors_;
  int set_ = -1, socket_ = -1;
  std::shared_ptr<Alarm> alarm_;
  std::optional<net::Time> until_;  ///< While it lies down and has not been woken.
  bool woken_ = false;
};

}  // namespace csidh::provider
