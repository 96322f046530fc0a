// A value that takes a while to make, and that a process may never need.
#pragma once

#include <atomic>
#include <memory>

namespace csidh {

/// It is made by its first user. Unlike a plain static it takes no lock, so a fork cannot strand one: threads that come
/// together each make the value, and one of theirs stays. The value is never destroyed, since a host may exit while one
/// of its threads computes.
template <class T>
class MadeOnce {
 public:
  T& get(const auto& make) {
    if (value_ == nullptr) {
      std::unique_ptr<T> made(new T(make()));
      T* none = nullptr;
      if (value_.compare_exchange_strong(none, made.get())) return *made.release();
    }
    return *value_;
  }

 private:
  std::atomic<T*> value_ = nullptr;
};

}  // namespace csidh
