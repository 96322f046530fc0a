// Memory that is wiped before it is given back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

namespace csidh {

/// Zeroes memory in a way that the optimiser cannot drop, and the vector registers that may hold a copy.
void wipe(void* memory, std::size_t size);

/// Zeroes `size` bytes of stack below the caller, where the functions that it called left their locals.
void wipe_stack(std::size_t size);

template <class T>
struct WipingAllocator {
  using value_type = T;

  WipingAllocator() = default;
  template <class Other>
  WipingAllocator(const WipingAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return std::allocator<T>().allocate(count); }
  void deallocate(T* memory, std::size_t count) {
    wipe(memory, count * sizeof(T));
    std::allocator<T>().deallocate(memory, count);
  }
  friend bool operator==(WipingAllocator, WipingAllocator) { return true; }
};

/// Wiped when it is destroyed or grows. `clear` and `erase` keep the storage, so they wipe nothing.
template <class T>
using SecretVector = std::vector<T, WipingAllocator<T>>;
using SecretBytes = SecretVector<std::uint8_t>;

/// A plain value that is wiped at the end of its life.
template <class T>
  requires std::is_trivially_copyable_v<T>
struct Wiped : T {
  ~Wiped() { wipe(static_cast<T*>(this), sizeof(T)); }
};

}  // namespace csidh
