#include <absl/time/clock.h>

#include "agent/cli/answer.h"
#include "agent/cli/commands.h"
#include "common/base/text.h"
#include "common/cli/health_format.h"
#include "common/cli/json.h"
#include "common/rpc/timestamp.h"

namespace sepset {
namespace {

struct WatchFlags : QueryFlags {
  int count = 0;
};

std::string Format(const WatchFlags& flags, const std::string& agent,
                   const v1::WatchResponse& update) {
  if (flags.json) {
    return update.has_answer() ? FormatAnswer(agent, update.answer(), true)
                               : fmt::format("{{\"error\": {}}}\n", JsonString(update.error()));
  }
  return fmt::format("== {} at {}\n{}\n", agent, LocalTime(ToTimestamp(absl::Now())),
                     update.has_answer() ? FormatAnswer(agent, update.answer(), false)
                                         : Printable(update.error()) + "\n");
}

absl::Status Watch(const WatchFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const OwnerClient client, OwnerClient::Create(flags));
  // The stream has no deadline, so this is what holds the agent to the timeout.
  v1::GetHealthResponse health;
  SEPSET_RETURN_IF_ERROR(client.Call(v1::GetHealthRequest(), &health));
  v1::WatchRequest request;
  *request.mutable_query() = flags.Request();
  SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<ClientStream> stream, client.OpenStream(request));
  int64_t printed = 0;
  for (v1::WatchResponse update; stream->Read(&update);) {
    Print(Format(flags, client.agent(), update));
    if (++printed == flags.count || std::ferror(stdout) != 0) return absl::OkStatus();
  }
  return stream->Finish();
}

}  // namespace

Command WatchCommand() {
  auto flags = std::make_shared<WatchFlags>();
  std::vector<Option> options = flags->QueryOptions();
  options.push_back({"--count", &flags->count, "Stop after this many answers (default: never)"});
  return {.name = "watch",
          .summary = "Print posteriors now, and again whenever they change",
          .examples = {"sepset-agent watch seal", "sepset-agent watch --json --count 2"},
          .options = options,
          .run = [flags] { return Watch(*flags); }};
}

}  // namespace sepset
