#include "agent/cli/commands.h"
#include "agent/cli/owner_client.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {
namespace {

struct RetractFlags : ClientFlags {
  std::vector<std::string> variables;
  bool all = false;
};

absl::Status Retract(const RetractFlags& flags) {
  if (flags.all == !flags.variables.empty()) {
    return InvalidArgument("either name the variables to retract, or give --all");
  }
  SEPSET_ASSIGN_OR_RETURN(const OwnerClient client, OwnerClient::Create(flags));
  v1::RetractRequest request;
  request.mutable_variables()->Add(flags.variables.begin(), flags.variables.end());
  request.set_all(flags.all);
  v1::RetractResponse response;
  return client.Call(request, &response);
}

}  // namespace

Command RetractCommand() {
  auto flags = std::make_shared<RetractFlags>();
  return {.name = "retract",
          .summary = "Withdraw evidence",
          .examples = {"sepset-agent retract noise", "sepset-agent retract --all"},
          .options = flags->ClientOptions({{"VAR", &flags->variables, "The variables"},
                                           {"--all", &flags->all, "Withdraw all of it"}}),
          .run = [flags] { return Retract(*flags); }};
}

}  // namespace sepset
