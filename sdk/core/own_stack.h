// A stack for the engine, since an async job's has 32 KiB and no guard page, and a host's thread may have little more.
#pragma once

#include <cstddef>
#include <functional>

namespace csidh::sdk {

class OwnStack {
 public:
  OwnStack() = default;
  OwnStack(const OwnStack&) = delete;
  OwnStack& operator=(const OwnStack&) = delete;
  /// Wipes it.
  ~OwnStack();

  /// Runs `function` on this stack to its end, and passes on what it throws. It must not pause the job. A caller that
  /// is already on such a stack stays there. Throws if there is no memory.
  void run(const std::function<void()>& function);

  /// The same on a stack that is wiped at once. The process keeps a few of them mapped, since the page faults of a new
  /// one take longer than all else around an action.
  static void run_on_spare(const std::function<void()>& function);

 private:
  void map();
  void wipe_all();

  std::byte* mapping_ = nullptr;
};

}  // namespace csidh::sdk
