#include <absl/cleanup/cleanup.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vector>

#include "agent/cli/commands.h"
#include "agent/cli/owner_client.h"
#include "common/base/file.h"
#include "common/grpc/identity.h"

namespace sepset {
namespace {

std::string OldName(const std::string& file) { return file + ".old"; }

// Under sudo, the new key must still belong to the user that the agent runs as.
absl::Status KeepOwner(const std::string& file) {
  struct stat old = {};
  if (geteuid() != 0 || stat(OldName(file).c_str(), &old) != 0) return absl::OkStatus();
  if (lchown(file.c_str(), old.st_uid, old.st_gid) == 0) return absl::OkStatus();
  return FileError("set the owner of", file);
}

// Keeps the old key and certificate beside the new, since the other parties still trust only the
// old ones. Puts them back on failure.
absl::Status ReplaceIdentity(const AgentConfig& config, const Identity& identity) {
  std::vector<std::string> moved;
  absl::Cleanup undo = [&] {
    for (const std::string& file : moved) rename(OldName(file).c_str(), file.c_str());
  };
  for (const std::string file : {config.key, config.certificate}) {
    if (!std::filesystem::exists(file)) continue;
    if (std::filesystem::exists(OldName(file))) {
      return FailedPrecondition("{} exists from the last renewal; remove it, and renew again",
                                OldName(file));
    }
    if (rename(file.c_str(), OldName(file).c_str()) != 0) return FileError("move", file);
    moved.push_back(file);
  }
  SEPSET_RETURN_IF_ERROR(WriteIdentity(identity, config.key, config.certificate));
  for (const std::string& file : moved) SEPSET_RETURN_IF_ERROR(KeepOwner(file));
  std::move(undo).Cancel();
  return absl::OkStatus();
}

absl::Status Renew(const ConfigFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const AgentConfig config, flags.Read());
  if (config.key.empty()) {
    return FailedPrecondition("the configuration of {} names no key to renew", config.name);
  }
  SEPSET_ASSIGN_OR_RETURN(const Identity identity, GenerateIdentity(config.name));
  SEPSET_ASSIGN_OR_RETURN(const CertificateInfo info, InspectCertificate(identity.certificate_pem));
  SEPSET_RETURN_IF_ERROR(ReplaceIdentity(config, identity));
  Print(fmt::format(
      "Wrote {} and {}, with SHA-256 {}\n"
      "A running agent goes on with the old key until it is reloaded or restarted. Next:\n"
      "  1. Give the certificate to the integrator and to each neighbour. Each pins it beside the\n"
      "     old one, as in `certificate: [old.crt, new.crt]`, and each neighbour reloads its "
      "agent.\n"
      "  2. Reload this agent, with SIGHUP or `systemctl reload sepset-agent`.\n"
      "  3. Have the others remove the old certificate, and remove the two files ending in .old.\n",
      config.key.string(), config.certificate.string(), info.fingerprint));
  return absl::OkStatus();
}

}  // namespace

Command RenewCommand() {
  auto flags = std::make_shared<ConfigFlags>();
  return {.name = "renew",
          .summary = "Replace the key and the certificate, and keep the old pair beside them",
          .examples = {"sepset-agent renew", "sepset-agent renew --config /etc/sepset/agent.yaml"},
          .options = flags->Options({}),
          .run = [flags] { return Renew(*flags); }};
}

}  // namespace sepset
