#include "coordinator/fleet/compile.h"

#include <absl/algorithm/container.h>
#include <absl/random/random.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "common/topology/agent_graph.h"
#include "coordinator/fleet/commit.h"
#include "coordinator/fleet/namesakes.h"
#include "coordinator/fleet/sensing.h"

namespace sepset {
namespace {

using Goal = CompileOptions::Goal;

// A compilation's number is a count above this many random bits, which tell apart two coordinators
// that start at the same moment.
constexpr int kRandomBits = 32;
constexpr size_t kMaxCycleVariablesShown = 20;

uint64_t CompilationAfter(uint64_t latest) {
  absl::InsecureBitGen random;
  return ((latest >> kRandomBits) + 1) << kRandomBits | absl::Uniform<uint32_t>(random);
}

absl::StatusOr<uint64_t> NewCompilation(const Fleet& fleet) {
  SEPSET_ASSIGN_OR_RETURN(const auto statuses, fleet.CallEach<v1::GetStatusResponse>(
                                                   fleet.control(), Same(v1::GetStatusRequest())));
  uint64_t latest = 0;
  for (const auto& status : statuses) latest = std::max(latest, status.latest_compilation());
  return CompilationAfter(latest);
}

// Each agent is told of its own links alone.
std::vector<v1::ConfigureRequest> Configurations(const Topology& system, uint64_t compilation,
                                                 v1::Method method) {
  std::vector<v1::ConfigureRequest> requests(system.agents.size());
  const AgentGraph graph(system);
  for (int agent = 0; agent < graph.size(); ++agent) {
    requests[agent].set_compilation(compilation);
    requests[agent].set_agent(system.agents[agent].name);
    requests[agent].set_method(method);
    for (const auto& [neighbour, link] : graph.neighbours(agent)) {
      v1::ConfigureRequest::Link& added = *requests[agent].add_links();
      added.set_neighbour(system.agents[neighbour].name);
      for (const std::string& variable : system.links[link].shared) {
        added.add_shared(variable);
        const auto owner = system.owners.find(variable);
        if (owner == system.owners.end()) continue;
        (*requests[agent].mutable_owners())[variable] = owner->second;
      }
    }
  }
  if (system.local()) return requests;  // CheckLocalPlaceholders has dealt with the rest.
  for (const auto& [owner, variable] : system.unshared_owners) {
    (*requests[graph.Id(owner)].mutable_owners())[variable] = owner;
  }
  return requests;
}

absl::Status DirectedCycle(const std::set<std::string>& variables,
                           const std::vector<std::string>& agents) {
  std::vector<std::string> shown(variables.begin(), variables.end());
  if (shown.size() > kMaxCycleVariablesShown) {
    shown.resize(kMaxCycleVariablesShown);
    shown.emplace_back("...");
  }
  return InvalidArgument(
      "the subnets of {} together form a directed cycle; the shared variables on it or between "
      "such cycles are {}",
      absl::StrJoin(agents, ", "), absl::StrJoin(shown, ", "));
}

// Causes never travel between agents, so each is asked for its own. Without one, `outcome` stands.
absl::Status FindCause(const Fleet& fleet, uint64_t compilation, const absl::Status& outcome) {
  std::vector<absl::Status> causes;
  std::set<std::string> cyclic_variables;
  std::vector<std::string> cyclic_agents;
  const auto statuses =
      fleet.TryEach<v1::GetStatusResponse>(fleet.control(), Same(v1::GetStatusRequest()));
  for (int agent = 0; agent < fleet.size(); ++agent) {
    const absl::StatusOr<v1::GetStatusResponse>& status = statuses[agent];
    if (!status.ok()) {
      causes.push_back(status.status());
    } else if (status->latest_compilation() > compilation) {
      return Aborted("another coordinator has begun a later compilation, which prevails");
    } else if (status->latest_compilation() == compilation) {
      if (!status->failure().empty()) causes.push_back(InvalidArgument("{}", status->failure()));
      if (!status->cyclic_variables().empty()) cyclic_agents.push_back(fleet.name(agent));
      cyclic_variables.insert(status->cyclic_variables().begin(), status->cyclic_variables().end());
    }
  }
  if (!cyclic_agents.empty()) causes.push_back(DirectedCycle(cyclic_variables, cyclic_agents));
  return causes.empty() ? outcome : Fleet::Combine(causes);
}

// An agent tells its owner, and nobody else, that its tables would not fit.
absl::Status FindPrivateCause(const Fleet& fleet, const absl::Status& outcome) {
  if (fleet.owner() == nullptr) return outcome;
  std::vector<absl::Status> causes;
  for (const auto& agent : DescribeAgents(fleet).value_or(std::vector<v1::DescribeResponse>())) {
    if (agent.private_failure().empty()) continue;
    causes.push_back(FailedPrecondition("{}: {}", agent.agent(), agent.private_failure()));
  }
  return causes.empty() ? outcome : Fleet::Combine(causes);
}

// A sensor field starts with the agents that are there, and the error names the others.
absl::Status CompileField(const Fleet& fleet, const CompileOptions& options) {
  SkipUnreachable control(fleet.control());
  std::vector<absl::Status> absences;
  const auto refusals = [&](const auto& results) {
    std::vector<absl::Status> refused;
    for (const auto& result : results) {
      if (!result.ok())
        (absl::IsUnavailable(result.status()) ? absences : refused).push_back(result.status());
    }
    return Fleet::Combine(refused);
  };

  options.on_step("verifying");
  const auto statuses = fleet.TryEach<v1::GetStatusResponse>(control, Same(v1::GetStatusRequest()));
  SEPSET_RETURN_IF_ERROR(refusals(statuses));
  if (control.absent().size() == fleet.size()) return Fleet::Combine(absences);
  uint64_t latest = 0;
  for (const auto& status : statuses) {
    if (status.ok()) latest = std::max(latest, status->latest_compilation());
  }
  const uint64_t id = CompilationAfter(latest);
  auto configurations = Configurations(fleet.system(), id, v1::METHOD_MINIMAL);
  SEPSET_RETURN_IF_ERROR(AddSensing(fleet.system(), configurations));
  const auto accepted = fleet.TryEach<v1::ConfigureResponse>(control, ByAgent(configurations));
  const absl::Status configured = refusals(accepted);
  if (!configured.ok()) return FindPrivateCause(fleet, configured);
  SEPSET_RETURN_IF_ERROR(FinishCommit(fleet, accepted).status());
  v1::VerifyRequest verify;
  verify.set_compilation(id);
  // An agent that cannot reach a neighbour is not absent itself.
  SkipUnreachable verifying = control;
  SEPSET_RETURN_IF_ERROR(refusals(fleet.TryEach<v1::VerifyResponse>(verifying, Same(verify))));
  if (options.goal != Goal::kEngines) return Fleet::Combine(absences);

  v1::BuildRequest build;
  build.set_compilation(id);
  build.set_expected_cases(absences.empty() ? options.expected_cases : 0);
  const auto builds = fleet.TryEach<v1::BuildResponse>(control, Same(build));
  const absl::Status built = refusals(builds);
  if (!built.ok()) return FindPrivateCause(fleet, built);
  std::vector<int> present;
  for (int agent = 0; agent < fleet.size(); ++agent) {
    if (builds[agent].ok()) present.push_back(agent);
  }
  SEPSET_RETURN_IF_ERROR(CommitCompilation(fleet, id, present));
  if (absences.empty()) return absl::OkStatus();
  return Unavailable(
      "{}\nthe other agents are compiled and at work; one that was compiled from this system file "
      "before rejoins by itself, and any other needs `sepset compile` again",
      MessageOf(Fleet::Combine(absences)));
}

}  // namespace

absl::StatusOr<Compiled> CompileSystem(const Fleet& fleet, const RootedTree& tree,
                                       const CompileOptions& options) {
  if (fleet.system().sensing) {
    SEPSET_RETURN_IF_ERROR(CompileField(fleet, options));
    return Compiled();
  }
  Transport& control = fleet.control();
  options.on_step("verifying");
  SEPSET_ASSIGN_OR_RETURN(const uint64_t id, NewCompilation(fleet));
  if (fleet.owner() != nullptr && (fleet.size() > 1 || !fleet.system().unshared_owners.empty())) {
    SEPSET_ASSIGN_OR_RETURN(const auto agents, DescribeAgents(fleet));
    SEPSET_RETURN_IF_ERROR(CheckLocalPlaceholders(fleet.system(), agents));
  }
  const auto configurations = Configurations(fleet.system(), id, options.method);
  const auto accepted = fleet.TryEach<v1::ConfigureResponse>(control, ByAgent(configurations));
  SEPSET_RETURN_IF_ERROR(Fleet::Failures(accepted));
  // Building replaces what an agent has prepared, which it may still need.
  SEPSET_RETURN_IF_ERROR(FinishCommit(fleet, accepted).status());

  v1::VerifyRequest verify;
  verify.set_compilation(id);
  const auto verified = fleet.CallOne<v1::VerifyResponse>(control, tree.root(), verify);
  SEPSET_RETURN_IF_ERROR(FindCause(fleet, id, verified.status()));
  if (options.goal == Goal::kVerified) return Compiled();

  options.on_step("triangulating");
  v1::TriangulateRequest triangulate;
  triangulate.set_compilation(id);
  const auto triangulated =
      fleet.CallOne<v1::TriangulateResponse>(control, tree.root(), triangulate);
  if (!triangulated.ok()) return FindCause(fleet, id, triangulated.status());

  options.on_step("building junction trees");
  v1::BuildRequest build;
  build.set_compilation(id);
  build.set_expected_cases(options.expected_cases);
  build.set_trees_only(options.goal == Goal::kTrees);
  const auto built = fleet.CallEach<v1::BuildResponse>(control, Same(build));
  if (!built.ok()) return FindCause(fleet, id, FindPrivateCause(fleet, built.status()));
  if (options.goal == Goal::kEngines)
    SEPSET_RETURN_IF_ERROR(CommitCompilation(fleet, id, tree.order));
  return Compiled{.rounds = triangulated->rounds(), .bare_graphs = built->front().bare_graph()};
}

absl::StatusOr<std::vector<v1::DescribeResponse>> DescribeAgents(const Fleet& fleet,
                                                                 bool structure) {
  v1::DescribeRequest request;
  request.set_structure(structure);
  return fleet.CallEach<v1::DescribeResponse>(*fleet.owner(), Same(request));
}

}  // namespace sepset
