// Times the kernel, and the engine on one thread.
//
//   engine_benchmark [--benchmark_filter=REGEX] [FOLDER]
//
// Each subfolder of FOLDER that has a model and a timing.csv of cases is timed too.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "common/base/threads.h"
#include "common/engine/engine.h"
#include "common/engine/kernels.h"
#include "common/engine/memory_budget.h"
#include "common/engine/model_problem.h"
#include "common/graph/triangulation.h"
#include "common/model/case_reader.h"
#include "common/model/moral_graph.h"
#include "common/model/read_model.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

constexpr double kMemoryLimitBytes = 16e9;
constexpr int kBatch = 96;

template <typename T>
T Checked(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(MessageOf(result.status()));
  return *std::move(result);
}

benchmark::Counter TimeForEach(double count) {
  return {count, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

// output(a, c) = the sum over b of left(a, b) * right(b, c), perhaps times weights(a, b)
void Kernel(benchmark::State& state) {
  const int lanes = static_cast<int>(state.range(0));
  const std::vector<int> state_counts(3, static_cast<int>(state.range(1)));
  const inference::Domain domain(state_counts);
  const inference::Scope ac = {0, 2}, ab = {0, 1}, bc = {1, 2};
  const std::array<std::span<const VariableId>, 4> tables = {ac, ab, bc, ab};
  const std::vector<double> left(domain.Entries(ab) * lanes, 0.5);
  const std::vector<double> right(left.size(), 0.25);
  std::vector<double> output(left.size());
  const bool weighted = state.range(2) != 0;
  const inference::Program program =
      DenseProgram(domain, {0, 1, 2}, std::span(tables).first(weighted ? 4 : 3),
                   weighted ? left.data() : nullptr);
  const auto kernels = inference::KernelsFor<double>(lanes, Semiring::kSum);
  std::array<double, inference::kMaxLanes> maxima;
  while (state.KeepRunning()) {
    kernels.Run(
        {.program = &program, .inputs = {left.data(), right.data()}, .output = output.data()},
        maxima.data());
  }
  state.counters["term"] = TimeForEach(program.terms_run() * lanes);
}
BENCHMARK(Kernel)
    ->ArgNames({"lanes", "states", "weighted"})
    ->ArgsProduct({{1, 16}, {4, 16, 128}, {0, 1}});

JunctionTree JunctionTreeOf(const Model& model) {
  Graph graph = MoralGraph(model);
  graph.AddEdges(Triangulate(graph, {.state_counts = StateCounts(model)}));
  return BuildJunctionTree(graph);
}

struct Network {
  explicit Network(const fs::path& file)
      : model(Checked(ReadModel(file))),
        problem(ProblemOf(model, JunctionTreeOf(model))),
        cases(
            Checked(Checked(CaseReader::Open(file.parent_path() / "timing.csv", Vocabulary(model)))
                        ->Read(kBatch))),
        variables(model.variables.size()) {
    std::iota(variables.begin(), variables.end(), 0);
  }

  Model model;
  Problem problem;
  Cases cases;
  std::vector<VariableId> variables;
};

void Compile(benchmark::State& state, const Network& network) {
  while (state.KeepRunning())
    Checked(Engine::Compile(network.problem, std::make_shared<MemoryBudget>(kMemoryLimitBytes)));
  state.counters["entries"] =
      TableEntries(network.problem.junction_tree, network.problem.state_counts);
}

template <Semiring kSemiring>
void Batch(benchmark::State& state, const Network& network) {
  const auto engine =
      Checked(Engine::Compile(network.problem, std::make_shared<MemoryBudget>(kMemoryLimitBytes)));
  const Question question{
      .semiring = kSemiring, .cases = &network.cases, .variables = network.variables};
  engine->Evaluate(question);  // The first touch of the tables is left out.
  while (state.KeepRunning()) engine->Evaluate(question);
  state.counters["case"] = TimeForEach(network.cases.size());
  state.counters["lanes"] = engine->lanes();
  state.counters["work"] = engine->work_per_case();
}

// Each question replaces all of the evidence.
void Session(benchmark::State& state, const Network& network) {
  const auto engine =
      Checked(Engine::Compile(network.problem, std::make_shared<MemoryBudget>(kMemoryLimitBytes)));
  const std::unique_ptr<Engine::Session> session = engine->NewSession();
  for (int index = 0; state.KeepRunning(); ++index) {
    const std::span<const Finding> findings =
        network.cases.findings_of(index % network.cases.size());
    Cases one{.findings = {findings.begin(), findings.end()}};
    one.EndCase();
    session->Evaluate({.cases = &one, .variables = network.variables});
  }
}

// The network is read and triangulated only if one of its benchmarks is run.
void Register(const fs::path& file) {
  const auto network = std::make_shared<std::unique_ptr<Network>>();
  for (const auto& [kind, run] : {std::pair("Compile", &Compile),
                                  {"Marginals", &Batch<Semiring::kSum>},
                                  {"Explanation", &Batch<Semiring::kMax>},
                                  {"Session", &Session}}) {
    const std::string name = kind + ("/" + file.parent_path().filename().string());
    benchmark::RegisterBenchmark(name.c_str(), [=, run = run](benchmark::State& state) {
      if (*network == nullptr) *network = std::make_unique<Network>(file);
      run(state, **network);
    })->Unit(benchmark::kMillisecond);
  }
}

void RegisterFolder(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    if (IsModelFile(file) && fs::exists(file.parent_path() / "timing.csv")) files.push_back(file);
  }
  std::ranges::sort(files);
  for (const fs::path& file : files) Register(file);
}

}  // namespace
}  // namespace sepset

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  const sepset::ThreadLimit one_thread(1);
  if (argc > 1) sepset::RegisterFolder(argv[1]);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
