// Values that take a while to make, and that a process may never need.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

namespace csidh {

/// Each is made by its first user. It takes no lock, so a fork cannot strand one: threads that come together each make
/// the value, and one of theirs stays. Never destroy it, since a host may exit while one of its threads computes.
template <class T>
class MadeOnce {
 public:
  explicit MadeOnce(std::size_t count) : values_(count) {}

  const T& at(std::size_t index, const auto& make) {
    std::atomic<const T*>& value = values_.at(index);
    if (value == nullptr) {
      std::unique_ptr<const T> made(new T(make()));
      const T* none = nullptr;
      if (value.compare_exchange_strong(none, made.get())) return *made.release();
    }
    return *value;
  }

 private:
  std::vector<std::atomic<const T*>> values_;
};

}  // namespace csidh
