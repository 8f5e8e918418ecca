#include "coordinator/batch/case_stream.h"

#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <utility>
#include <vector>

namespace sepset {
namespace {

struct BatchInFlight {
  absl::Status status;
  Cases cases;
  int64_t first = 0;
  std::string* text = nullptr;
};

}  // namespace

absl::Status RunCaseStream(const CaseStream& stream, int ways) {
  absl::Status status;
  std::atomic<bool> stopping = false;
  int64_t cases_read = 0;
  // Spare batches keep the threads busy while a slow one holds up those behind it. They end in
  // order, so each can take over the memory of the one that has just made room for it.
  std::vector<std::string> texts(ways + ways / 2);
  size_t batches_read = 0;

  const auto read = [&](tbb::flow_control& flow) {
    absl::StatusOr<Cases> cases = stopping ? Cases() : stream.read();
    if (!cases.ok()) {
      stopping = true;
      return BatchInFlight{.status = cases.status()};
    }
    if (cases->size() == 0) flow.stop();
    const int64_t first = std::exchange(cases_read, cases_read + cases->size());
    return BatchInFlight{
        .cases = *std::move(cases), .first = first, .text = &texts[batches_read++ % texts.size()]};
  };
  const auto answer = [&](BatchInFlight batch) {
    if (!batch.status.ok()) return batch;
    batch.text->clear();
    batch.status = stream.answer(batch.cases, batch.first, *batch.text);
    return batch;
  };
  const auto write = [&](const BatchInFlight& batch) {
    status.Update(batch.status);
    if (status.ok()) status = stream.write(*batch.text, batch.first + batch.cases.size());
    if (!status.ok()) stopping = true;
  };

  tbb::task_arena(ways).execute([&] {
    using Mode = tbb::filter_mode;
    tbb::parallel_pipeline(
        texts.size(), tbb::make_filter<void, BatchInFlight>(Mode::serial_in_order, read) &
                          tbb::make_filter<BatchInFlight, BatchInFlight>(Mode::parallel, answer) &
                          tbb::make_filter<BatchInFlight, void>(Mode::serial_in_order, write));
  });
  return status;
}

}  // namespace sepset
