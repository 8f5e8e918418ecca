#include "common/base/output_file.h"

#include <cerrno>
#include <fstream>

namespace sepset {

absl::Status WriteText(const std::filesystem::path& path, std::string_view text) {
  std::error_code error;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
  if (!error && !(std::ofstream(path, std::ios::binary) << text << std::flush)) {
    error.assign(errno, std::generic_category());
  }
  if (!error) return absl::OkStatus();
  return FailedPrecondition("cannot write {}: {}", path.string(), error.message());
}

absl::Status CheckMayWrite(const std::filesystem::path& path, bool force) {
  std::error_code unreachable;  // If the path cannot be reached, the write will report why.
  if (force || !std::filesystem::exists(path, unreachable)) return absl::OkStatus();
  return FailedPrecondition("{} exists; --force replaces it", path.string());
}

}  // namespace sepset
