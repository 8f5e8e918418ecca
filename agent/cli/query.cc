#include "agent/cli/answer.h"
#include "agent/cli/commands.h"

namespace sepset {
namespace {

absl::Status Query(const QueryFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const OwnerClient client, OwnerClient::Create(flags));
  v1::QueryResponse answer;
  SEPSET_RETURN_IF_ERROR(client.Call(flags.Request(), &answer));
  Print(FormatAnswer(client.agent(), answer, flags.json));
  return absl::OkStatus();
}

}  // namespace

Command QueryCommand() {
  auto flags = std::make_shared<QueryFlags>();
  return {.name = "query",
          .summary = "Print posteriors, and say what they rest on",
          .examples = {"sepset-agent query seal bearing", "sepset-agent query --mpe --json",
                       "sepset-agent query --system system.yaml --agent pump"},
          .options = flags->QueryOptions(),
          .run = [flags] { return Query(*flags); }};
}

}  // namespace sepset
