// The edge between a C caller and our code: errors and exceptions become statuses, and the work gets its own stack.
#pragma once

#include <functional>

#include "lib/base/result.h"
#include "sdk/c/include/csidh.h"

namespace csidh::library {

csidh_status status_of(const Error& error) noexcept;

/// Records a failure for csidh_last_error.
csidh_status cross(const std::function<Status()>& work) noexcept;

/// A std::function that only refers to `work` is made without allocating.
csidh_status guarded(const auto& work) noexcept { return cross(std::cref(work)); }

}  // namespace csidh::library
