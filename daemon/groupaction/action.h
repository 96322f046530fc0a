// The group action of up to eight tasks.
#pragma once

#include "daemon/groupaction/engine.h"

namespace csidh::groupaction {

/// Everything below a step fits in this much stack. The most goes to a batch's long products, which grow with p.
constexpr std::size_t wiped_stack_bytes(const Field& field) { return 24 * 1024 + 1920 * field.modulus.size(); }

/// `backend` must outlive the action.
std::unique_ptr<Action> start_action(const Backend& backend, std::span<const Task> tasks, Path path, Method method);

}  // namespace csidh::groupaction
