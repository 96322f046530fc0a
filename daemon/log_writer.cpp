#include "daemon/log_writer.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cinttypes>
#include <condition_variable>
#include <ctime>
#include <mutex>

namespace csidh::daemon {
namespace {

constexpr std::size_t kStackBytes = 128 << 10;
constexpr std::chrono::seconds kLastChance{1};

/// The descriptor may be given another file meanwhile, which a longer wait would not notice.
constexpr int kPollMilliseconds = 250;

using Buffer = std::array<char, 128>;

std::string_view line_start(Buffer& buffer, std::string_view level) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  tm parts{};
  std::size_t size = strftime(buffer.data(), buffer.size(), "time=%FT%T", gmtime_r(&now.tv_sec, &parts));
  size += std::snprintf(&buffer[size], buffer.size() - size, ".%03ldZ level=%.*s event=", now.tv_nsec / 1'000'000,
                        static_cast<int>(level.size()), level.data());
  return {buffer.data(), size};
}

}  // namespace

/// Outlives the writer if its thread is stuck.
struct LogWriter::Shared {
  int descriptor = -1;
  std::atomic<std::uint64_t> lost = 0;

  std::mutex mutex;  ///< Guards the next three.
  std::string waiting;
  bool closing = false, closed = false;
  std::condition_variable changed;

  // The thread's alone.
  std::string writing;
  std::uint64_t lost_and_told = 0;
  bool inside_line = false;

  /// The thread takes no signals, so a closed pipe, a size limit and a terminal's job control cannot stop the process.
  bool put(std::string_view text) {
    while (!text.empty()) {
      if (const ssize_t count = ::write(descriptor, text.data(), text.size()); count > 0) {
        inside_line = text[count - 1] != '\n';
        text.remove_prefix(count);
      } else if (count < 0 && errno == EAGAIN) {
        pollfd room{.fd = descriptor, .events = POLLOUT};
        poll(&room, 1, kPollMilliseconds);
      } else {
        return false;
      }
    }
    return true;
  }

  /// Each line has a write of its own, so that other writers cannot come between its parts.
  bool put_line(std::string_view line) { return (!inside_line || put("\n")) && put(line); }

  void tell_of_losses() {
    const std::uint64_t total = lost;
    if (total == lost_and_told) return;
    Buffer line;
    std::size_t size = line_start(line, "warning").size();
    size += std::snprintf(&line[size], line.size() - size, "lines_lost count=%" PRIu64 "\n", total - lost_and_told);
    if (put_line({line.data(), size})) lost_and_told = total;
  }

  void run() {
    std::unique_lock lock(mutex);
    while (!closing || !waiting.empty()) {
      changed.wait(lock, [this] { return closing || !waiting.empty(); });
      writing.swap(waiting);
      lock.unlock();
      for (std::string_view rest = writing; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n') + 1);
        if (!put_line(line)) ++lost;
        rest.remove_prefix(line.size());
      }
      writing.clear();
      tell_of_losses();
      lock.lock();
    }
    closed = true;
    changed.notify_all();
  }
};

Result<std::unique_ptr<LogWriter>> LogWriter::start(int descriptor) {
  const auto shared = std::make_shared<Shared>();
  shared->descriptor = descriptor;
  shared->waiting.reserve(kMaxWaitingBytes);
  shared->writing.reserve(kMaxWaitingBytes);
  std::unique_ptr<LogWriter> writer(new LogWriter);
  auto thread = Thread::start("csidhd-log", kStackBytes, [shared] { shared->run(); });
  if (!thread) return thread.error();
  writer->shared_ = shared;
  writer->thread_ = *std::move(thread);
  return writer;
}

LogWriter::~LogWriter() {
  if (!thread_) return;
  std::unique_lock lock(shared_->mutex);
  shared_->closing = true;
  shared_->changed.notify_all();
  if (shared_->changed.wait_for(lock, kLastChance, [this] { return shared_->closed; })) return;
  // NOLINTNEXTLINE(bugprone-unused-return-value): a stuck thread cannot be joined, and ends with the process.
  static_cast<void>(thread_.release());
}

void LogWriter::write(std::string_view level, std::string_view event) {
  Buffer buffer;
  const std::string_view start = line_start(buffer, level);
  const std::lock_guard lock(shared_->mutex);
  if (shared_->waiting.size() + start.size() + event.size() >= kMaxWaitingBytes) {
    ++shared_->lost;
    return;
  }
  shared_->waiting.append(start).append(event).push_back('\n');
  shared_->changed.notify_all();
}

std::uint64_t LogWriter::lost() const { return shared_->lost; }

}  // namespace csidh::daemon
