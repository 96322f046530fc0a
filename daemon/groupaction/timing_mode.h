// Asks the processor not to let an instruction's time depend on its data.
#pragma once

#include <cstdint>

namespace csidh::groupaction {

/// For its lifetime, on this thread. It then gives the host its own setting back.
class DataIndependentTiming {
 public:
  DataIndependentTiming();
  DataIndependentTiming(const DataIndependentTiming&) = delete;
  DataIndependentTiming& operator=(const DataIndependentTiming&) = delete;
  ~DataIndependentTiming();

 private:
  std::uint64_t hosts_;
};

}  // namespace csidh::groupaction
