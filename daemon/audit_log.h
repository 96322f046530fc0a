// The record of who used which held key, and who was refused.
#pragma once

#include "daemon/log.h"
#include "daemon/service/held_key.h"
#include "lib/net/descriptor.h"

namespace csidh::daemon {

class AuditLog {
 public:
  /// Appends to the file, which is made with mode 0600 if it is missing. "-" is standard error.
  static Result<std::unique_ptr<AuditLog>> open(const std::string& path);

  /// For after the file has been moved away. If that fails, the old one is kept.
  Status reopen();

  void write(const service::KeyUse& use);

  /// Safe from any thread.
  [[nodiscard]] std::uint64_t lost_lines() const { return writer_->lost(); }

 private:
  std::string path_;
  net::Descriptor file_;
  std::unique_ptr<LogWriter> writer_;
};

}  // namespace csidh::daemon
