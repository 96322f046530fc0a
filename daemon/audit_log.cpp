#include "daemon/audit_log.h"

#include <fcntl.h>
#include <unistd.h>

namespace csidh::daemon {
namespace {

Result<net::Descriptor> open_file(const std::string& path) {
  // Without O_NONBLOCK, a pipe that has no reader would stop the daemon.
  net::Descriptor file(
      path == "-" ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
                  : open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600));
  if (!file) return net::system_error("cannot write " + path);
  return file;
}

}  // namespace

Result<std::unique_ptr<AuditLog>> AuditLog::open(const std::string& path) {
  auto file = open_file(path);
  auto writer = file ? LogWriter::start(file->get()) : file.error();
  if (!writer) return writer.error();
  auto log = std::make_unique<AuditLog>();
  log->path_ = path;
  log->file_ = *std::move(file);
  log->writer_ = *std::move(writer);
  return log;
}

Status AuditLog::reopen() {
  const auto file = open_file(path_);
  if (!file) return file.error();
  if (dup3(file->get(), file_.get(), O_CLOEXEC) < 0) return net::system_error("cannot write " + path_);
  return Ok{};
}

void AuditLog::write(const service::KeyUse& use) {
  const bool used = use.refusal == Reason::none;
  Fields fields{{"caller", use.caller}, {"key", use.key}, {"call", std::string(name_of(use.call))}};
  if (!used) fields.emplace_back("reason", name_of(use.refusal));
  if (use.call == Call::derive_batch) fields.emplace_back("entries", std::to_string(use.count));
  writer_->write(used ? "info" : "warning", (used ? "key_used" : "key_refused") + format_fields(fields));
}

}  // namespace csidh::daemon
