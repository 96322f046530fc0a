#include "lib/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <charconv>
#include <iostream>
#include <sstream>

#include "lib/base/bytes.h"
#include "lib/base/joined.h"
#include "lib/base/version.h"

namespace csidh {
namespace {

std::string plain(double number) {
  std::ostringstream text;
  text.precision(10);
  text << number;
  return text.str();
}

/// CLI11's own numbers would let in "nan", and read "010" as eight.
template <class Number>
Option add_number(CLI::App& app, const std::string& name, Number& value, Number least, Number most,
                  const std::string& help) {
  const auto read = [=, &value](const std::string& text) {
    const char* const end = text.data() + text.size();
    const auto [stop, problem] = std::from_chars(text.data(), end, value);
    if (problem == std::errc() && stop == end && value >= least && value <= most) return;
    const std::string kind = std::is_integral_v<Number> ? "a whole number" : "a number";
    throw CLI::ValidationError(name,
                               in_quotes(text) + " is not " + kind + " from " + plain(least) + " to " + plain(most));
  };
  const bool has_default = value >= least && value <= most;
  CLI::Option* option = app.add_option_function<std::string>(name, read, help);
  return Option(option->type_name("N")->default_str(has_default ? plain(value) : ""));
}

}  // namespace

Option Option::required() const { return Option(option_->required()); }

Option Option::one_of(const std::vector<std::string_view>& choices) const {
  const std::string list = joined(choices, "|");
  const auto check = [list, names = std::set<std::string>(choices.begin(), choices.end())](const std::string& text) {
    return names.contains(text) ? "" : in_quotes(text) + " is not one of " + list;
  };
  return Option(option_->check(check)->type_name(list));
}

Option Option::needs(Option other) const { return Option(option_->needs(other.option_)); }

Option Option::excludes(Option other) const { return Option(option_->excludes(other.option_)); }

Option Option::shown_as(const std::string& placeholder) const { return Option(option_->type_name(placeholder)); }

bool Option::given() const { return option_->count() > 0; }

std::string Option::name() const { return option_->get_name(); }

Option Command::flag(const std::string& name, bool& value, const std::string& help) const {
  return Option(app_->add_flag(name, value, help));
}

Option Command::option(const std::string& name, std::string& value, const std::string& help) const {
  // An empty value is nearly always an unset shell variable, and must not pass for "not given".
  const auto not_empty = [](const std::string& text) { return std::string(text.empty() ? "the value is empty" : ""); };
  return Option(app_->add_option(name, value, help)->default_str(value)->check(not_empty));
}

Option Command::option(const std::string& name, std::vector<std::string>& values, const std::string& help) const {
  return Option(app_->add_option(name, values, help));
}

Option Command::option(const std::string& name, double& value, double least, double most,
                       const std::string& help) const {
  return add_number(*app_, name, value, least, most, help);
}

Option Command::option(const std::string& name, unsigned& value, unsigned least, unsigned most,
                       const std::string& help) const {
  return add_number(*app_, name, value, least, most, help);
}

Command Command::subcommand(const std::string& name, const std::string& help) const {
  app_->require_subcommand(1);
  return Command(app_->add_subcommand(name, help)->fallthrough());
}

bool Command::chosen() const { return app_->parsed(); }

CommandLine::CommandLine(const std::string& program, const std::string& description)
    : CommandLine(std::make_unique<CLI::App>(description, program)) {
  app_->set_version_flag("--version", program + " " + version());
}

CommandLine::CommandLine(std::unique_ptr<CLI::App> app) : Command(app.get()), owned_(std::move(app)) {}

CommandLine::~CommandLine() = default;

std::optional<int> CommandLine::parse(int argc, const char* const* argv) const {
  try {
    app_->parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::Success& request) {
    app_->exit(request);
    return kExitSuccess;
  } catch (const CLI::ParseError& error) {
    // CLI11 would first complain of what is missing, though a misspelling is why it is.
    const std::vector<std::string> unknown = app_->remaining(true);
    return wrong_usage(unknown.empty() ? error.what() : "unexpected argument " + in_quotes(unknown.front()));
  }
}

int CommandLine::wrong_usage(std::string_view message) const {
  std::cerr << app_->get_name() << ": " << message << "\nTry '" << app_->get_name() << " --help'.\n";
  return kExitUsage;
}

int CommandLine::fail(const Error& error) const {
  std::cerr << app_->get_name() << ": " << error.text() << '\n';
  return kExitFailure;
}

}  // namespace csidh
