// The daemon's log: one logfmt line for each event, on standard error.
#pragma once

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/log_writer.h"

namespace csidh::daemon {

enum class Level { debug, info, warning, error };
inline constexpr auto kLevelNames = std::to_array<std::string_view>({"debug", "info", "warning", "error"});

/// Names are ours. Values may be anyone's, but never a secret.
using Fields = std::vector<std::pair<std::string_view, std::string>>;

/// A value that is more than a plain word is quoted and escaped, so it can forge no field, line or terminal command.
std::string format_fields(const Fields& fields);

/// Lets a burst of lines through, and then one each second.
class RateLimit {
 public:
  static constexpr int kBurst = 10;
  static constexpr std::chrono::seconds kInterval{1};

  /// Nothing if the line is to be dropped. Otherwise, how many were dropped since the last one.
  std::optional<std::size_t> admit(std::chrono::steady_clock::time_point now);

 private:
  std::chrono::steady_clock::time_point paid_until_;
  std::size_t dropped_ = 0;
};

/// For the I/O thread. If nobody reads the log, lines are lost and the daemon carries on.
class Log {
 public:
  struct Line {
    Level level;
    std::string text;
  };

  explicit Log(std::unique_ptr<LogWriter> writer) : writer_(std::move(writer)) {}

  void set_level(Level level) { level_ = level; }
  [[nodiscard]] bool shows(Level level) const { return level >= level_; }

  void write(Level level, std::string_view event, const Fields& fields = {});

  /// The same in two steps, of which only the first can throw.
  static Line line(Level level, std::string_view event, const Fields& fields);
  void write(const Line& line);

  /// For what clients can cause. Each `kind`, which must come from a fixed set, has its own RateLimit.
  void write_limited(Level level, std::string_view event, std::string_view kind, Fields fields);

  /// Safe from any thread.
  [[nodiscard]] std::uint64_t lost_lines() const { return writer_->lost(); }

 private:
  std::unique_ptr<LogWriter> writer_;
  Level level_ = Level::info;
  std::map<std::string_view, RateLimit> limits_;
};

}  // namespace csidh::daemon
