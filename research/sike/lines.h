// Answers lines of hex, which is how known answers are checked.
#pragma once

#include <cstdio>

#include "research/sike/kem.h"

namespace csidh::sike {

enum class Operation {
  generate,     ///< `SEED` gives `SK`.
  encapsulate,  ///< `PK MESSAGE` gives `CT SECRET`.
  decapsulate,  ///< `SK CT` gives `SECRET`.
};

/// Skips blank lines. At a bad line it stops, with the lines before it answered.
Status answer_lines(Kem& kem, const Parameters& parameters, Operation operation, std::FILE* in, std::FILE* out);

/// Flushes too, so that a failure shows.
Status write_out(const std::string& text, std::FILE* out);

}  // namespace csidh::sike
