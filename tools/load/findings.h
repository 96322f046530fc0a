// What a run's stages add up to: the totals, the headline figures and the warnings.
#pragma once

#include "tools/load/results.h"

namespace csidh::load {

/// With --reuse-share, one handshake in this many is finished and checked.
inline constexpr std::uint64_t kCheckOneIn = 16;

/// Why csidh-load, and not the server, may have set this stage's figures. Empty if it kept up.
std::string generator_limit(const Stage& stage, const Settings& settings);

/// Fills in the totals, headline figures and warnings from the stages, of which there must be at least one.
void conclude(Results& results);

}  // namespace csidh::load
