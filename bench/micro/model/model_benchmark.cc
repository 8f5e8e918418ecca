// Times the readers on every model under a folder, and on any timing.csv beside one.
//
//   model_benchmark FOLDER [--benchmark_filter=...]

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>

#include "common/base/input_file.h"
#include "common/model/case_reader.h"
#include "common/model/limits.h"
#include "common/model/read_model.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

// The rate counts bytes after gunzip, and the time includes it.
absl::Status TimeModel(benchmark::State& state, const fs::path& path) {
  SEPSET_ASSIGN_OR_RETURN(const std::string text, ReadText(path, kMaxModelBytes));
  while (state.KeepRunning()) SEPSET_RETURN_IF_ERROR(ReadModel(path).status());
  state.SetBytesProcessed(state.iterations() * text.size());
  return absl::OkStatus();
}

absl::StatusOr<int64_t> CountCases(const fs::path& path, const Vocabulary& vocabulary) {
  SEPSET_ASSIGN_OR_RETURN(const auto reader, CaseReader::Open(path, vocabulary));
  for (int64_t count = 0;;) {
    SEPSET_ASSIGN_OR_RETURN(const Cases cases, reader->Read(256));
    if (cases.size() == 0) return count;
    count += cases.size();
  }
}

// Repeats the rows, so that opening the file does not count.
absl::Status TimeCases(benchmark::State& state, const fs::path& path) {
  SEPSET_ASSIGN_OR_RETURN(const Model model, ReadModel(path));
  SEPSET_ASSIGN_OR_RETURN(std::string text,
                          ReadText(path.parent_path() / "timing.csv", kMaxModelBytes));
  const std::string rows = text.substr(text.find('\n') + 1);
  while (!rows.empty() && text.size() < (4 << 20)) text += rows;
  const fs::path copy = fs::temp_directory_path() / fmt::format("sepset-cases-{}.csv", getpid());
  std::ofstream(copy) << text;
  const Vocabulary vocabulary(model);
  absl::StatusOr<int64_t> count = 0;
  while (count.ok() && state.KeepRunning()) count = CountCases(copy, vocabulary);
  fs::remove(copy);
  state.SetItemsProcessed(state.iterations() * count.value_or(0));
  return count.status();
}

void Register(std::string_view kind, absl::Status (*time)(benchmark::State&, const fs::path&),
              const fs::path& path) {
  const std::string name = fmt::format("{}/{}", kind, path.filename().string());
  benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
    const absl::Status status = time(state, path);
    if (!status.ok()) state.SkipWithError(MessageOf(status).c_str());
  })->Unit(benchmark::kMillisecond);
}

}  // namespace
}  // namespace sepset

int main(int argc, char** argv) {
  namespace fs = std::filesystem;
  benchmark::Initialize(&argc, argv);
  if (argc != 2 || !fs::is_directory(argv[1])) {
    std::fputs("usage: model_benchmark FOLDER [--benchmark_filter=...]\n", stderr);
    return 2;
  }
  for (const fs::path& path : std::set<fs::path>(fs::recursive_directory_iterator(argv[1]), {})) {
    if (!sepset::IsModelFile(path)) continue;
    sepset::Register("model", sepset::TimeModel, path);
    if (fs::exists(path.parent_path() / "timing.csv")) {
      sepset::Register("cases", sepset::TimeCases, path);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
