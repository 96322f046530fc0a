// The group action of up to eight tasks.
#pragma once

#include "daemon/groupaction/engine.h"
#include "daemon/groupaction/plan.h"

namespace csidh::groupaction {

/// Everything below a step, the backends' long products included, fits in this much stack.
inline constexpr std::size_t kWipedStackBytes = 80 * 1024;

/// `backend` and `plan` must outlive the action.
std::unique_ptr<Action> start_action(const Backend& backend, const Plan& plan, std::span<const Task> tasks, Path path,
                                     Method method);

}  // namespace csidh::groupaction
