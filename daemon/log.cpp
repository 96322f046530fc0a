#include "daemon/log.h"

#include <algorithm>
#include <utility>

#include "lib/base/bytes.h"

namespace csidh::daemon {
namespace {

constexpr std::size_t kMaxValueBytes = 512;

bool is_plain(std::string_view value) {
  const auto plain = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '=' && c != '\\'; };
  return !value.empty() && value.size() <= kMaxValueBytes && std::ranges::all_of(value, plain);
}

}  // namespace

std::string format_fields(const Fields& fields) {
  std::string line;
  for (const auto& [name, value] : fields) {
    line += " " + std::string(name) + "=" + (is_plain(value) ? value : in_quotes(value, kMaxValueBytes));
  }
  return line;
}

std::optional<std::size_t> RateLimit::admit(std::chrono::steady_clock::time_point now) {
  if (paid_until_ > now + (kBurst - 1) * kInterval) {
    ++dropped_;
    return std::nullopt;
  }
  paid_until_ = std::max(paid_until_, now) + kInterval;
  return std::exchange(dropped_, 0);
}

void Log::write(Level level, std::string_view event, const Fields& fields) {
  if (shows(level)) write(line(level, event, fields));
}

Log::Line Log::line(Level level, std::string_view event, const Fields& fields) {
  return {level, std::string(event) + format_fields(fields)};
}

void Log::write(const Line& line) {
  if (shows(line.level)) writer_->write(kLevelNames.at(static_cast<std::size_t>(line.level)), line.text);
}

void Log::write_limited(Level level, std::string_view event, std::string_view kind, Fields fields) {
  if (!shows(level)) return;
  const std::optional<std::size_t> dropped = limits_[kind].admit(std::chrono::steady_clock::now());
  if (!dropped) return;
  if (*dropped > 0) fields.emplace_back("suppressed", std::to_string(*dropped));
  write(level, event, fields);
}

}  // namespace csidh::daemon
