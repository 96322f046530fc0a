// The command line that every tool shares: --help, --version and the exit codes. It keeps CLI11 in one source file.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace csidh {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

/// A handle that is good for as long as its CommandLine.
class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option required() const;
  Option one_of(const std::vector<std::string_view>& choices) const;
  Option needs(Option other) const;
  Option excludes(Option other) const;

  /// What --help calls the value, such as "FILE".
  Option shown_as(const std::string& placeholder) const;

  /// After parsing: whether the user gave it.
  [[nodiscard]] bool given() const;
  [[nodiscard]] std::string name() const;

 private:
  CLI::Option* option_;
};

/// A program or a subcommand. A name without dashes is positional. What `value` holds beforehand is the default.
class Command {
 public:
  explicit Command(CLI::App* app) : app_(app) {}

  Option flag(const std::string& name, bool& value, const std::string& help) const;
  Option option(const std::string& name, std::string& value, const std::string& help) const;
  Option option(const std::string& name, std::vector<std::string>& values, const std::string& help) const;

  /// Decimal numbers from `least` to `most`. A default outside that range is not shown.
  Option option(const std::string& name, double& value, double least, double most, const std::string& help) const;
  Option option(const std::string& name, unsigned& value, unsigned least, unsigned most, const std::string& help) const;

  /// One subcommand is then required. This command's options may come before or after it.
  [[nodiscard]] Command subcommand(const std::string& name, const std::string& help) const;

  /// After parsing: whether the user chose this subcommand.
  [[nodiscard]] bool chosen() const;

 protected:
  CLI::App* app_;
};

class CommandLine : public Command {
 public:
  CommandLine(const std::string& program, const std::string& description);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  /// The exit code, if the program should end now: after --help, --version or wrong usage.
  [[nodiscard]] std::optional<int> parse(int argc, const char* const* argv) const;

  /// Each prints "program: message" on standard error, and gives the exit code.
  [[nodiscard]] int wrong_usage(std::string_view message) const;
  [[nodiscard]] int fail(const Error& error) const;

 private:
  explicit CommandLine(std::unique_ptr<CLI::App> app);

  std::unique_ptr<CLI::App> owned_;
};

}  // namespace csidh
