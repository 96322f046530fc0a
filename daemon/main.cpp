// csidhd's command line.
#include <unistd.h>

#include <iostream>

#include "daemon/daemon.h"
#include "daemon/process.h"
#include "lib/base/joined.h"
#include "lib/cli/command_line.h"

namespace csidh::daemon {
namespace {

std::string placeholder_of(const Setting& setting) {
  return setting.name == "backend" ? joined(Engine::backend_names(), "|") : std::string(setting.placeholder);
}

int main(int argc, const char* const* argv) {
  fill_standard_descriptors();
  const CommandLine line("csidhd", "Serves batched CSIDH key exchange. Each flag overrides the setting of its name.");
  Flags flags;
  bool check_only = false;
  std::map<std::string_view, std::string> single_values;
  line.option("--config", flags.config_file, "TOML settings (default " + std::string(kDefaultConfigFile) + ", if any)")
      .shown_as("FILE");
  line.flag("--check-config", check_only, "Check the settings, keys and certificates, and exit");
  for (const Setting& setting : settings()) {
    const std::string help(setting.help);
    const Option option = setting.kind == Setting::Kind::list
                              ? line.option(setting.flag(), flags.values[setting.name], help)
                              : line.option(setting.flag(), single_values[setting.name], help);
    option.shown_as(placeholder_of(setting));
  }
  line.option("--key", flags.keys, "Hold the private key in FILE under NAME; repeat it for more").shown_as("NAME=FILE");
  if (const std::optional<int> exit_code = line.parse(argc, argv)) return *exit_code;
  for (const auto& [name, value] : single_values) {
    if (!value.empty()) flags.values[name] = {value};
  }

  Config trial;
  if (const Status usable = apply_flags(trial, flags); !usable) return line.wrong_usage(usable.error().text());
  // A default file that we may not look at is an error: it might hold the lists of who may use a key.
  if (flags.config_file.empty() && (access(std::string(kDefaultConfigFile).c_str(), F_OK) == 0 || errno != ENOENT)) {
    flags.config_file = kDefaultConfigFile;
  }

  Status status = forbid_memory_dumps();
  if (status) status = check_only ? check(flags) : run(flags);
  if (!status) {
    if (!check_only) exit_soon(kExitFailure);
    return line.fail(status.error());
  }
  if (check_only) std::cerr << "csidhd: the configuration is good\n";
  return kExitSuccess;
}

}  // namespace
}  // namespace csidh::daemon

int main(int argc, char** argv) { return csidh::daemon::main(argc, argv); }
