// The format of the PACE 2017 minimum fill-in challenge: an edge or a lone node on each line.

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "common/model/formats/network_builder.h"
#include "common/model/formats/readers.h"
#include "common/model/formats/scanner.h"

namespace sepset::formats {

absl::StatusOr<Model> ReadGraph(const Source& source) {
  static constexpr CharSet kLineEnds("\r\n");
  Model model{.kind = Model::Kind::kBareGraph};
  absl::flat_hash_map<std::string_view, VariableId> ids;
  std::vector<Token> names;
  for (Scanner in(source, '#'); !in.AtEnd();) {
    const Token line = in.Until(kLineEnds);
    names.clear();
    SplitWords(line, names);
    if (names.empty() || names.size() > 2) {
      return source.Error(line.at, "expected one node or the two of an edge, but found {}",
                          Quoted(line.text));
    }
    for (const Token& name : names) {
      if (!ids.emplace(name.text, ids.size()).second) continue;
      SEPSET_RETURN_IF_ERROR(CheckVariable(source, name, ids.size()));
      model.variables.push_back({.name = std::string(name.text)});
    }
    const VariableId a = ids[names.front().text];
    const VariableId b = ids[names.back().text];
    if (a != b) model.edges.push_back({std::min(a, b), std::max(a, b)});
  }
  if (ids.empty()) return source.Error(0, "the file has no nodes");
  std::ranges::sort(model.edges);
  model.edges.erase(std::ranges::unique(model.edges).begin(), model.edges.end());
  return model;
}

}  // namespace sepset::formats
