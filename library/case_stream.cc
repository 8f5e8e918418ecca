#include "library/case_stream.h"

#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

namespace sepset {
namespace {

// Takes items through three stages. `next` and `finish` see them one at a time and in order, and
// `next` returns false at the end. At most `texts.size()` items are under way, and they finish in
// order, so the texts can be reused in turn.
template <typename Item, typename Next, typename Work, typename Finish>
void RunPipeline(std::vector<std::string>& texts, Next next, Work work, Finish finish) {
  using Mode = tbb::filter_mode;
  using Token = std::pair<Item, std::string*>;
  size_t started = 0;
  const auto first = [&](tbb::flow_control& flow) {
    Token token(Item(), &texts[started++ % texts.size()]);
    if (!next(token.first)) flow.stop();
    return token;
  };
  const auto middle = [&](Token token) {
    work(token.first, *token.second);
    return token;
  };
  const auto last = [&](const Token& token) { finish(token.first, *token.second); };
  tbb::parallel_pipeline(texts.size(),
                         tbb::make_filter<void, Token>(Mode::serial_in_order, first) &
                             tbb::make_filter<Token, Token>(Mode::parallel, middle) &
                             tbb::make_filter<Token, void>(Mode::serial_in_order, last));
}

class Streamer {
 public:
  // Spare texts keep the threads busy while a slow batch or page holds up those behind it.
  Streamer(const CaseStream& stream, int ways)
      : stream_(stream), first_pages_(ways + ways / 2), later_pages_(first_pages_.size()) {}

  absl::Status Run() {
    RunPipeline<Batch>(
        first_pages_, [&](Batch& batch) { return Read(batch); },
        [&](Batch& batch, std::string& text) { Answer(batch, text); },
        [&](const Batch& batch, const std::string& text) { Finish(batch, text); });
    return status_;
  }

 private:
  struct Batch {
    absl::StatusOr<Cases> cases;
    int64_t first = 0;
    int size = 0;
    absl::StatusOr<Batcher::Responses> responses;
  };

  bool Read(Batch& batch) {
    batch.cases = stopping_ ? Cases() : stream_.read();
    if (!batch.cases.ok()) return stopping_ = true;
    batch.size = batch.cases->size();
    batch.first = std::exchange(cases_read_, cases_read_ + batch.size);
    return batch.size > 0;
  }

  void Answer(Batch& batch, std::string& text) const {
    batch.responses =
        batch.cases.ok() ? stream_.batcher.AskAgents(*batch.cases) : batch.cases.status();
    batch.cases = Cases();
    if (batch.responses.ok()) FormatPage(batch, 0, text);
  }

  void Finish(const Batch& batch, const std::string& first_page) {
    Note(batch.responses.status());
    WritePage(batch, 0, first_page);
    if (batch.size <= stream_.sizing.page_cases) return;
    int last_start = 0;
    const auto next = [&](int& start) {
      start = last_start += stream_.sizing.page_cases;
      return start < batch.size && !failed_;
    };
    // Isolated, so that this thread does not take up a batch and wait for its agents.
    tbb::this_task_arena::isolate([&] {
      RunPipeline<int>(
          later_pages_, next, [&](int start, std::string& text) { FormatPage(batch, start, text); },
          [&](int start, const std::string& text) { WritePage(batch, start, text); });
    });
  }

  int PageEnd(const Batch& batch, int start) const {
    return std::min(batch.size, start + stream_.sizing.page_cases);
  }

  void FormatPage(const Batch& batch, int start, std::string& text) const {
    text.clear();
    const Results page = stream_.batcher.ResultsOf(*batch.responses, start, PageEnd(batch, start));
    stream_.writer.format(page, batch.first + start, text);
  }

  void WritePage(const Batch& batch, int start, const std::string& text) {
    if (!failed_) Note(stream_.writer.write(text, batch.first + PageEnd(batch, start)));
  }

  void Note(const absl::Status& status) {
    status_.Update(status);
    if (!status_.ok()) stopping_ = failed_ = true;
  }

  const CaseStream& stream_;
  std::vector<std::string> first_pages_;
  std::vector<std::string> later_pages_;
  int64_t cases_read_ = 0;
  absl::Status status_;
  std::atomic<bool> stopping_ = false;  // Nothing more is read.
  std::atomic<bool> failed_ = false;    // Nothing more is written.
};

}  // namespace

absl::Status RunCaseStream(const CaseStream& stream) {
  const int ways = stream.sizing.ways;
  return tbb::task_arena(ways).execute([&] { return Streamer(stream, ways).Run(); });
}

}  // namespace sepset
