#include <absl/time/clock.h>

#include <thread>

#include "agent/cli/answer.h"
#include "agent/cli/commands.h"
#include "common/base/text.h"
#include "common/cli/health_format.h"
#include "common/cli/json.h"
#include "common/rpc/timestamp.h"

namespace sepset {
namespace {

constexpr std::chrono::milliseconds kReconnectPause(200);

struct WatchFlags : QueryFlags {
  int count = 0;
};

std::string Format(const WatchFlags& flags, const std::string& agent,
                   const v1::WatchResponse& update) {
  if (flags.json) {
    return update.has_answer() ? FormatAnswer(agent, update.answer(), true)
                               : JsonLine({{"error", update.error()}});
  }
  return fmt::format("== {} at {}\n{}\n", agent, LocalTime(ToTimestamp(absl::Now())),
                     update.has_answer() ? FormatAnswer(agent, update.answer(), false)
                                         : Printable(update.error()) + "\n");
}

// Whether the error that ended a stream may be temporary, so that reconnecting is worthwhile.
bool IsOutage(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsResourceExhausted(status);
}

// Prints the updates of one stream, and counts them in `printed`. Returns OK once --count is
// reached or the output is closed.
absl::Status PrintUpdates(const WatchFlags& flags, const OwnerClient& client, int64_t& printed) {
  v1::WatchRequest request;
  *request.mutable_query() = flags.Request();
  SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<ClientStream> stream, client.OpenStream(request));
  for (v1::WatchResponse update; stream->Read(&update);) {
    Print(Format(flags, client.agent(), update));
    if (++printed == flags.count || std::ferror(stdout) != 0) return absl::OkStatus();
  }
  return stream->Finish();
}

absl::Status Watch(const WatchFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(OwnerClient client, OwnerClient::Create(flags));
  // The stream has no deadline, so this call is what applies --timeout to an agent that does not
  // answer.
  v1::GetHealthResponse health;
  SEPSET_RETURN_IF_ERROR(client.Call(v1::GetHealthRequest(), &health));
  int64_t printed = 0;
  while (true) {
    const int64_t before = printed;
    absl::Status status = PrintUpdates(flags, client, printed);
    if (printed == 0 || !IsOutage(status)) return status;
    if (printed > before) {
      v1::WatchResponse notice;
      notice.set_error(
          fmt::format("{} is gone, so its last answer is out of date; waiting for it ({})",
                      client.agent(), MessageOf(status)));
      Print(Format(flags, client.agent(), notice));
      if (std::ferror(stdout) != 0) return absl::OkStatus();
    }
    std::this_thread::sleep_for(kReconnectPause);
    // The agent may come back on another socket. Its config may also be missing for a while.
    if (auto fresh = OwnerClient::Create(flags); fresh.ok()) client = *std::move(fresh);
  }
}

}  // namespace

Command WatchCommand() {
  auto flags = std::make_shared<WatchFlags>();
  std::vector<Option> options = flags->QueryOptions();
  options.push_back(
      {"--count", &flags->count, "Stop after this many answers from the agent (default: never)"});
  return {.name = "watch",
          .summary = "Print posteriors now, and again whenever they change",
          .examples = {"sepset-agent watch seal", "sepset-agent watch --json --count 2"},
          .options = options,
          .run = [flags] { return Watch(*flags); }};
}

}  // namespace sepset
