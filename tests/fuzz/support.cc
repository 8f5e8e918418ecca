#include "tests/fuzz/support.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <set>
#include <span>
#include <tuple>

#include "common/base/text.h"
#include "common/model/read_model.h"
#include "common/model/write_bif.h"

namespace sepset::fuzz {
namespace {

namespace fs = std::filesystem;

// Every name in the folder is a link to one file in memory, as a disk would slow the search.
class ScratchFolder {
 public:
  ScratchFolder() { Require(file_ >= 0 && mkdtemp(folder_.data()) != nullptr); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { fs::remove_all(folder_); }

  fs::path Write(std::string_view name, std::string_view bytes) {
    Require(pwrite(file_, bytes.data(), bytes.size(), 0) == std::ssize(bytes) &&
            ftruncate(file_, std::ssize(bytes)) == 0);
    fs::path path = fmt::format("{}/{}", folder_, name);
    if (names_.emplace(name).second) fs::create_symlink(fmt::format("/dev/fd/{}", file_), path);
    return path;
  }

 private:
  int file_ = memfd_create("input", 0);
  std::string folder_ = fs::temp_directory_path() / "sepset-fuzz-XXXXXX";
  std::set<std::string> names_;
};

void CheckNames(const std::vector<std::string>& names) {
  Require(!names.empty() && std::set(names.begin(), names.end()).size() == names.size());
  for (const std::string& name : names) Require(!name.empty() && IsUtf8(name), name);
}

void CheckTable(const Model& model, const Variable& variable) {
  const size_t width = variable.states.size();
  size_t entries = width;
  for (const VariableId parent : variable.parents) {
    entries *= model.variables.at(parent).states.size();
    Require(std::ranges::count(variable.parents, parent) == 1);
  }
  Require(variable.table.size() == entries);
  for (size_t begin = 0; begin < entries; begin += width) {
    const auto row = std::span(variable.table).subspan(begin, width);
    Require(std::ranges::min(row) >= 0);
    Require(std::abs(std::accumulate(row.begin(), row.end(), 0.0) - 1) < 1e-9);
  }
}

void CheckAcyclic(const Model& model) {
  std::vector<bool> placed(model.variables.size());
  for (size_t round = 0; std::ranges::count(placed, false) > 0; ++round) {
    Require(round < placed.size());
    for (size_t id = 0; id < placed.size(); ++id) {
      placed[id] = std::ranges::all_of(model.variables[id].parents,
                                       [&](VariableId parent) -> bool { return placed[parent]; });
    }
  }
}

}  // namespace

void Require(bool holds, std::string_view detail, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: the property fails: {}\n", where.file_name(), where.line(), detail);
  std::abort();
}

fs::path AsFile(std::string_view name, std::string_view bytes) {
  static ScratchFolder folder;
  return folder.Write(name, bytes);
}

void RequireReadable(const absl::Status& refusal) {
  const std::string message = MessageOf(refusal);
  Require(!message.empty() && IsUtf8(message), message);
}

void RequireLocated(const absl::Status& refusal, const fs::path& file) {
  RequireReadable(refusal);
  Require(MessageOf(refusal).starts_with(file.string() + ":"), MessageOf(refusal));
}

void CheckModelFile(std::string_view name, std::string_view bytes) {
  const fs::path file = AsFile(name, bytes);
  const absl::StatusOr<Model> model = ReadModel(file);
  if (!model.ok()) return RequireLocated(model.status(), file);

  std::vector<std::string> names;
  names.reserve(model->variables.size());
  for (const Variable& variable : model->variables) names.push_back(variable.name);
  CheckNames(names);
  for (const auto& [a, b] : model->edges) Require(0 <= a && a < b && b < names.size());
  if (model->kind == Model::Kind::kBareGraph) return;

  for (const Variable& variable : model->variables) {
    CheckNames(variable.states);
    CheckTable(*model, variable);
  }
  CheckAcyclic(*model);
  const absl::StatusOr<Model> again = ReadModel(AsFile("saved.bif", ToBif(*model)));
  Require(again.ok(), MessageOf(again.status()));
  const auto contents = [](const Variable& v) {
    return std::tie(v.name, v.states, v.parents, v.table);
  };
  Require(std::ranges::equal(again->variables, model->variables, {}, contents, contents));
}

}  // namespace sepset::fuzz
