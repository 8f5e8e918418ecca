#include "coordinator/sectioning/leftover_subnets.h"

#include <map>

#include "common/base/input_file.h"
#include "common/base/text.h"
#include "common/model/read_model.h"
#include "common/model/write_bif.h"
#include "coordinator/sectioning/section.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

bool HoldsText(const fs::path& file, const std::string& text) {
  return ReadText(file, text.size() + 1).value_or("") == text;
}

// The number of agents in the system file, or 0 unless its text is exactly what `split` writes.
size_t CountEarlierParts(const fs::path& system_file) {
  absl::StatusOr<Topology> system = ReadSystem(system_file);
  if (!system.ok()) return 0;
  for (size_t part = 0; part < system->agents.size(); ++part)
    system->agents[part] = PartAgent(part);
  return HoldsText(system_file, ToYaml(*system)) ? system->agents.size() : 0;
}

// Comparing the text with what `split` would write misses an edit of the numbers alone. But `split`
// writes the system file last, so a subnet that is newer than it has been edited.
bool IsUnedited(const fs::path& file, const fs::path& system_file) {
  std::error_code error;
  if (!fs::is_regular_file(fs::symlink_status(file, error)) ||
      fs::last_write_time(file, error) > fs::last_write_time(system_file, error)) {
    return false;
  }
  const absl::StatusOr<Model> model = ReadModel(file);
  return model.ok() && HoldsText(file, ToBif(*model));
}

}  // namespace

LeftoverSubnets FindLeftoverSubnets(const fs::path& system_file, int parts,
                                    const fs::path& network) {
  std::map<int, fs::path> found;
  std::error_code error;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(fs::absolute(system_file, error).parent_path(), error)) {
    const std::string stem = entry.path().stem();
    const size_t digits = stem.find_last_not_of("0123456789") + 1;
    const int part = ParseCount(stem.substr(digits)).value_or(0) - 1;
    if (part >= parts && entry.path().filename() == PartAgent(part).model &&
        !fs::equivalent(entry.path(), network, error)) {
      found[part] = entry.path();
    }
  }
  LeftoverSubnets leftovers;
  const size_t earlier = found.empty() ? 0 : CountEarlierParts(system_file);
  for (const auto& [part, file] : found) {
    const bool removable = part < earlier && IsUnedited(file, system_file);
    (removable ? leftovers.removable : leftovers.kept).push_back(file.filename());
  }
  return leftovers;
}

}  // namespace sepset
