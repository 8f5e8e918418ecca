#include "agent/audit/audit.h"

#include <absl/strings/str_join.h>

#include <set>

#include "agent/audit/audit_text.h"
#include "agent/cli/commands.h"
#include "agent/cli/owner_client.h"
#include "common/base/suggest.h"
#include "common/base/text.h"

namespace sepset {
namespace {

struct AuditFlags : ConfigFlags {
  std::string to;
  int last = 0;
  bool json = false;
};

// Keeps only the entries that were sent to `party`: the coordinator, or a present or former
// neighbour.
absl::Status KeepSentTo(const std::string& party, const AgentConfig& config,
                        std::vector<v1::AuditEntry>& entries) {
  std::set<std::string> parties;
  for (const auto& [name, neighbour] : config.neighbours) parties.insert(name);
  for (const v1::AuditEntry& entry : entries) parties.insert(entry.neighbour());
  const std::string wanted = party == "coordinator" && !parties.contains(party) ? "" : party;
  parties.erase("");
  parties.insert("coordinator");
  if (!parties.contains(party)) {
    return NotFound("{} has no neighbour {}{}", config.name, Quoted(party),
                    Suggest(party, parties));
  }
  std::erase_if(entries, [&](const v1::AuditEntry& entry) { return entry.neighbour() != wanted; });
  return absl::OkStatus();
}

// Lists the variables that each neighbour shares. A belief that was recorded without a layout does
// not name its variables, so this is the reader's only guide to it.
std::string SharedVariablesText(const AgentConfig& config, const std::string& party) {
  std::string text;
  for (const auto& [name, neighbour] : config.neighbours) {
    if (!party.empty() && party != name) continue;
    text += Printable(fmt::format("Beliefs sent to {} may be about: {}", name,
                                  absl::StrJoin(neighbour.shared, ", ")));
    text += '\n';
  }
  return text.empty() ? text : text + "\n";
}

absl::Status ShowAudit(const AuditFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const AgentConfig config, flags.Read());
  if (!config.state) {
    return FailedPrecondition("{} has `state: none`, so it keeps no audit record", config.name);
  }
  SEPSET_ASSIGN_OR_RETURN(AuditRecord record, ReadAudit(*config.state));
  std::vector<v1::AuditEntry>& entries = record.entries;
  if (!flags.to.empty()) SEPSET_RETURN_IF_ERROR(KeepSentTo(flags.to, config, entries));
  if (flags.last > 0 && entries.size() > flags.last) {
    entries.erase(entries.begin(), entries.end() - flags.last);
  }
  std::string text;
  if (!flags.json)
    text = entries.empty() ? "Nothing is on record.\n" : SharedVariablesText(config, flags.to);
  for (const v1::AuditEntry& entry : entries) {
    const v1::LinkLayout* const layout = record.LayoutOf(entry);
    text += flags.json ? AuditJson(entry, layout) : AuditText(entry, layout);
  }
  Print(text);
  for (const std::string& gap : record.gaps) fmt::print(stderr, "{}\n", Printable(gap));
  return absl::OkStatus();
}

}  // namespace

Command AuditCommand() {
  auto flags = std::make_shared<AuditFlags>();
  return {.name = "audit",
          .summary = "Show what the agent has sent, and to whom",
          .examples = {"sepset-agent audit --to valve", "sepset-agent audit --last 20 --json"},
          .options = flags->Options(
              {{"--to", &flags->to, "Only what went to this neighbour, or to `coordinator`",
                "NEIGHBOUR"},
               {"--last", &flags->last, "Only this many of the latest messages"},
               {"--json", &flags->json, "Print each message as a line of JSON"}}),
          .run = [flags] { return ShowAudit(*flags); }};
}

}  // namespace sepset
