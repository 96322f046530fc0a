// An owned file descriptor, and errors from system calls.
#pragma once

#include <cerrno>
#include <optional>
#include <string_view>
#include <utility>

#include "lib/base/result.h"

namespace csidh::net {

class Descriptor {
 public:
  Descriptor() = default;
  /// Takes what `socket` or `open` returned: a negative number is no descriptor.
  explicit Descriptor(int number) : number_(number < 0 ? -1 : number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    Descriptor(std::move(other)).swap(*this);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }
  [[nodiscard]] int release() { return std::exchange(number_, -1); }

 private:
  void swap(Descriptor& other) noexcept { std::swap(number_, other.number_); }

  int number_ = -1;
};

/// How many this process has. Nothing without /proc, or without one to spare.
std::optional<std::size_t> open_descriptors();

/// Code::unavailable, with the message "`attempt`: what the error number means".
Error system_error(std::string_view attempt, int number = errno);

/// Whether a file could be written, or made, at this path. It makes none.
Status check_writable(const std::string& path);

}  // namespace csidh::net
