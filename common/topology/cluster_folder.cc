#include "common/topology/cluster_folder.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <system_error>
#include <vector>

namespace sepset {
namespace {

namespace fs = std::filesystem;

// FNV-1a. Abseil's hash differs between runs, and the standard one may differ between builds.
uint64_t StableHash(const std::string& text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

}  // namespace

fs::path RuntimeFolder() {
  constexpr size_t kMaxBytes = 46;
  for (const char* variable : {"XDG_RUNTIME_DIR", "TMPDIR"}) {
    const char* value = std::getenv(variable);
    const fs::path folder = value == nullptr ? "" : value;
    if (folder.is_absolute() && folder.native().size() <= kMaxBytes &&
        access(folder.c_str(), W_OK) == 0) {
      return folder;
    }
  }
  return "/tmp";
}

absl::StatusOr<fs::path> ClusterFolder(const fs::path& system_path) {
  // Weakly, so that a cluster can be stopped after its system file has gone.
  std::error_code error;
  const fs::path canonical = fs::weakly_canonical(fs::absolute(system_path, error), error);
  if (error) return InvalidArgument("{}: {}", system_path.string(), error.message());

  fs::path folder =
      RuntimeFolder() / fmt::format("sepset-{}-{:016x}", geteuid(), StableHash(canonical.native()));
  SEPSET_RETURN_IF_ERROR(CheckPrivate(folder));
  return folder;
}

absl::Status CheckPrivate(const fs::path& folder) {
  struct stat found{};
  if (lstat(folder.c_str(), &found) == 0 &&
      (!S_ISDIR(found.st_mode) || found.st_uid != geteuid() || (found.st_mode & 077) != 0)) {
    return PermissionDenied(
        "{} is not a folder of yours alone; remove it, or set XDG_RUNTIME_DIR to a private folder",
        folder.string());
  }
  return absl::OkStatus();
}

std::optional<ClusterName> ParseClusterName(const fs::path& folder) {
  const std::vector<std::string> words = absl::StrSplit(folder.filename().string(), '-');
  uid_t user = 0;
  if (words.size() != 3 || words[0] != "sepset" || !absl::SimpleAtoi(words[1], &user) ||
      words[2].size() != 16 ||
      words[2].find_first_not_of("0123456789abcdef") != std::string::npos) {
    return std::nullopt;
  }
  return ClusterName{user, words[2]};
}

fs::path LogIn(const fs::path& folder, const std::string& agent) {
  return folder / (agent + ".log");
}

fs::path ConfigIn(const fs::path& folder, const std::string& agent) {
  return folder / (agent + ".yaml");
}

// A long name is hashed, since the whole path must fit in a socket's address.
fs::path SocketIn(const fs::path& folder, const std::string& agent, const char* extension) {
  if (agent.size() <= 20) return folder / (agent + extension);
  return folder / fmt::format("{:016x}{}", StableHash(agent), extension);
}

}  // namespace sepset
