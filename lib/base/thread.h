// A named thread with a stack of a stated size, which takes no signals.
#pragma once

#include <pthread.h>

#include <functional>
#include <memory>

#include "lib/base/result.h"

namespace csidh {

class Thread {
 public:
  /// `name` has at most 15 characters.
  static Result<std::unique_ptr<Thread>> start(const char* name, std::size_t stack_bytes, std::function<void()> body);

  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  /// Waits for the body to return.
  ~Thread();

 private:
  explicit Thread(std::function<void()> body) : body_(std::move(body)) {}

  std::function<void()> body_;
  pthread_t handle_{};
  bool running_ = false;
};

}  // namespace csidh
