#include "lib/base/thread.h"

#include <csignal>
#include <system_error>

namespace csidh {

Result<std::unique_ptr<Thread>> Thread::start(const char* name, std::size_t stack_bytes, std::function<void()> body) {
  std::unique_ptr<Thread> thread(new Thread(std::move(body)));
  const auto run = [](void* self) noexcept -> void* {
    static_cast<Thread*>(self)->body_();
    return nullptr;
  };

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int failure = pthread_create(&thread->handle_, &attributes, run, thread.get());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);

  if (failure != 0) {
    return Error{Code::resource_exhausted, "cannot start a thread: " + std::system_category().message(failure)};
  }
  thread->running_ = true;
  pthread_setname_np(thread->handle_, name);
  return thread;
}

Thread::~Thread() {
  if (running_) pthread_join(handle_, nullptr);
}

}  // namespace csidh
