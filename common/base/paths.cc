#include "common/base/paths.h"

namespace sepset {

namespace fs = std::filesystem;

fs::path AbsolutePath(const fs::path& path) {
  const fs::path absolute = fs::current_path() / path;
  std::error_code error;  // Whoever opens the file will say why it cannot.
  const fs::path folder = fs::weakly_canonical(absolute.parent_path(), error);
  return error ? absolute : folder / path.filename();
}

fs::path RelativePath(const fs::path& folder, const fs::path& path) {
  return AbsolutePath(path).lexically_proximate(AbsolutePath(folder / "").parent_path());
}

}  // namespace sepset
