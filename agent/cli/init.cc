#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <unistd.h>

#include "agent/cli/commands.h"
#include "agent/config/config.h"
#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/grpc/identity.h"
#include "common/topology/system.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

struct InitFlags {
  std::string name;
  std::string model;
  std::string listen = "0.0.0.0:7400";
  std::string folder = ".";
  std::string state;
};

// The user types paths relative to the working folder, but those in a configuration are relative to
// its own `folder`.
fs::path PathInConfig(const fs::path& folder, const fs::path& typed) {
  return typed.is_absolute() ? typed : RelativePath(folder, typed);
}

std::string StarterConfig(const InitFlags& flags, const std::string& name) {
  constexpr std::string_view kUnix = "unix:";
  std::string listen = flags.listen;
  if (listen.starts_with(kUnix)) {
    listen = std::string(kUnix) + PathInConfig(flags.folder, listen.substr(kUnix.size())).string();
  }
  const auto path_or = [&](const std::string& typed, const char* extension) {
    return typed.empty() ? fs::path(name + extension) : PathInConfig(flags.folder, typed);
  };
  return StarterYaml(name, path_or(flags.model, ".bif"), listen,
                     flags.state == "none" ? "none" : path_or(flags.state, ".state"));
}

absl::Status Init(const InitFlags& flags) {
  const std::string file = fs::path(flags.model).filename();
  const std::string name = flags.name.empty() ? file.substr(0, file.find('.')) : flags.name;
  if (name.empty())
    return InvalidArgument("give the agent a --name, or a --model to name it after");
  SEPSET_RETURN_IF_ERROR(CheckAgentName(name));
  const auto in_folder = [&](const std::string& leaf) {
    return (fs::path(flags.folder) / leaf).lexically_normal().string();
  };
  const std::string config = in_folder("agent.yaml");
  const std::string key = in_folder(name + ".key");
  const std::string certificate = in_folder(name + ".crt");
  for (const std::string& path : {config, key, certificate}) {
    if (fs::exists(path)) return FailedPrecondition("{} exists, and init never overwrites", path);
  }

  SEPSET_RETURN_IF_ERROR(MakePrivateFolder(flags.folder));
  SEPSET_ASSIGN_OR_RETURN(const FileDescriptor output,
                          OpenFile(config, O_WRONLY | O_CREAT | O_EXCL));
  absl::Cleanup undo = [&] { unlink(config.c_str()); };
  if (!WriteAt(output, 0, StarterConfig(flags, name))) return FileError("write", config);
  SEPSET_RETURN_IF_ERROR(WithContext("these options make a configuration that cannot be used",
                                     ReadAgentConfig(config).status()));
  SEPSET_ASSIGN_OR_RETURN(const Identity identity, GenerateIdentity(name));
  SEPSET_RETURN_IF_ERROR(WriteIdentity(identity, key, certificate));
  std::move(undo).Cancel();

  Print(fmt::format(
      "Wrote {0}, {1} and {2}. Next:\n"
      "  1. Give {2} to the integrator and to each neighbour. Keep the key to yourself.\n"
      "  2. Save the integrator's certificate as {3}.\n"
      "  3. List your neighbours in {0}, with their certificates and the variables to share.\n"
      "  4. Run `sepset-agent check`, then `sepset-agent serve`.\n",
      config, key, certificate, in_folder("coordinator.crt")));
  return absl::OkStatus();
}

}  // namespace

Command InitCommand() {
  auto flags = std::make_shared<InitFlags>();
  return {
      .name = "init",
      .summary = "Write a commented configuration, a key and a certificate",
      .examples = {"sepset-agent init --name pump --model pump.bif",
                   "sepset-agent init --name pump --folder /etc/sepset --state /var/lib/sepset"},
      .options = {{"--name", &flags->name, "The agent's name (default: the model's)", "NAME"},
                  {"--model", &flags->model, "Its model (default: NAME.bif in the folder)", "FILE"},
                  {"--listen", &flags->listen,
                   "Where neighbours and the coordinator call (default: 0.0.0.0:7400)", "ADDRESS"},
                  {"--folder", &flags->folder, "Where to write (default: here)", "FOLDER"},
                  {"--state", &flags->state,
                   "Where the agent stores, or `none` (default: NAME.state in the folder)",
                   "FOLDER"}},
      .run = [flags] { return Init(*flags); }};
}

}  // namespace sepset
