// Times the triangulation of every model under a folder, and reports the size of the result.

#include <benchmark/benchmark.h>

#include <filesystem>
#include <functional>
#include <iostream>
#include <set>
#include <string>
#include <vector>

#include "common/graph/elimination.h"
#include "common/graph/junction_tree.h"
#include "common/graph/triangulation.h"
#include "common/model/moral_graph.h"
#include "common/model/read_model.h"

namespace sepset {
namespace {

using Method = std::function<std::vector<Edge>(const Graph&, const std::vector<int>& state_counts)>;

Method SearchFor(double expected_cases) {
  return [=](const Graph& graph, const std::vector<int>& state_counts) {
    return Triangulate(graph, {state_counts, expected_cases});
  };
}

void Measure(benchmark::State& state, const std::filesystem::path& path, const Method& method) {
  const absl::StatusOr<Model> model = ReadModel(path);
  if (!model.ok()) return state.SkipWithError(model.status().ToString().c_str());
  Graph graph = MoralGraph(*model);
  std::vector<int> state_counts;
  if (model->kind == Model::Kind::kNetwork) {
    for (const Variable& variable : model->variables)
      state_counts.push_back(variable.states.size());
  }

  std::vector<Edge> fill_ins;
  while (state.KeepRunning()) fill_ins = method(graph, state_counts);

  state.counters["fill_ins"] = graph.AddEdges(fill_ins).size();
  if (!state_counts.empty()) {
    state.counters["entries"] = TableEntries(BuildJunctionTree(graph), state_counts);
  }
}

void Register(const std::filesystem::path& path) {
  const std::pair<std::string, Method> methods[] = {
      {"LeastFillIns", [](const Graph& graph, const auto&) { return LeastFillIns(graph, {}); }},
      {"OneCase", SearchFor(1)},
      {"Thorough", SearchFor(kThorough)}};
  for (const auto& [label, method] : methods) {
    const std::string name = label + "/" + path.filename().string();
    benchmark::RegisterBenchmark(name.c_str(), Measure, path, method)
        ->Unit(benchmark::kMillisecond);
  }
}

}  // namespace
}  // namespace sepset

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 2 || !std::filesystem::is_directory(argv[1])) {
    std::cerr << "Usage: graph_benchmark [--benchmark_...] FOLDER_OF_NETWORKS\n";
    return 2;
  }
  const std::set<std::filesystem::path> paths(
      std::filesystem::recursive_directory_iterator(argv[1]), {});
  for (const std::filesystem::path& path : paths) {
    if (sepset::IsModelFile(path)) sepset::Register(path);
  }
  benchmark::RunSpecifiedBenchmarks();
}
