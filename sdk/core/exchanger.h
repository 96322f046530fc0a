// The one interface for the calls. in_process.h and through_daemon.h have its two forms.
#pragma once

#include "daemon/groupaction/operation.h"
#include "sdk/core/pending.h"

namespace csidh::sdk {

/// Safe from many threads.
class Exchanger {
 public:
  virtual ~Exchanger() = default;

  /// Whether an operation may have a `key_name`. It may then lack a suite, and gets the key's where the reply tells.
  [[nodiscard]] virtual bool holds_keys() const = 0;

  /// Takes one operation, or up to kMaxBatchRequests derivations of one suite, and leaves results of the right lengths
  /// or an error in each. It skips those that have an error already. They must outlive what it gives; this need not.
  [[nodiscard]] virtual std::unique_ptr<Pending> begin(std::span<Operation> operations) const = 0;

  /// For callers that simply wait.
  Result<Operation> perform(Operation operation) const {
    begin({&operation, 1})->finish();
    if (operation.error) return *operation.error;
    return operation;
  }
};

}  // namespace csidh::sdk
