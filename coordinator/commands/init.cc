#include "common/grpc/identity.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/system_flags.h"

namespace sepset {
namespace {

absl::Status Init(const std::filesystem::path& folder) {
  const std::filesystem::path key = (folder / kCoordinatorKey).lexically_normal();
  const std::filesystem::path certificate = (folder / kCoordinatorCertificate).lexically_normal();
  std::filesystem::create_directories(folder);
  SEPSET_ASSIGN_OR_RETURN(const Identity identity, GenerateIdentity("coordinator"));
  SEPSET_RETURN_IF_ERROR(WriteIdentity(identity, key, certificate));
  SEPSET_ASSIGN_OR_RETURN(const CertificateInfo info, InspectCertificate(identity.certificate_pem));
  Print(fmt::format(
      "Wrote {0} and {1}. Next:\n"
      "  1. Give {1} to each vendor. Keep the key to yourself.\n"
      "  2. List the vendors' addresses and certificates in a system file beside the key.\n"
      "  3. Run `sepset check FILE`, then `sepset compile FILE`.\n"
      "A vendor may ask for the certificate's SHA-256 fingerprint:\n  {2}\n",
      key.string(), certificate.string(), info.fingerprint));
  return absl::OkStatus();
}

}  // namespace

Command InitCommand() {
  auto folder = std::make_shared<std::string>(".");
  return {.name = "init",
          .summary = "Write the key and certificate that the coordinator needs for TCP",
          .examples = {"sepset init", "sepset init --folder plant"},
          .options = {{"--folder", folder.get(), "Where to write (default: here)", "FOLDER"}},
          .run = [folder] { return Init(*folder); }};
}

}  // namespace sepset
