#include "agent/sensing/field.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "agent/compile/interface_check.h"

namespace sepset {
namespace {

// Relative, since a rare joint state matters as much as any once the data points to it.
constexpr double kPriorTolerance = 1e-5;

bool SameProbability(double log_a, double log_b) {
  return log_a == log_b || std::abs(log_a - log_b) <= kPriorTolerance;
}

// In name order. The policy has been checked, so the model has them.
std::vector<VariableId> EventsOf(const Neighbourhood& neighbourhood) {
  const VariableIds ids = IdsByName(neighbourhood.model());
  std::vector<VariableId> events;
  for (const std::string& name : neighbourhood.configuration().sensing().events()) {
    events.push_back(ids.at(name));
  }
  SortByName(neighbourhood.model(), events);
  return events;
}

// They point into the settings.
std::vector<std::string_view> AgentsOf(const v1::Sensing& settings) {
  std::vector<std::string_view> agents;
  for (const absl::string_view name : absl::StrSplit(settings.agents(), ' ')) {
    agents.emplace_back(name.data(), name.size());
  }
  return agents;
}

// -1 if there is no such agent.
int PlaceOf(std::span<const std::string_view> agents, std::string_view name) {
  const auto found = std::ranges::lower_bound(agents, name);
  return found != agents.end() && *found == name ? found - agents.begin() : -1;
}

bool HasBit(std::string_view bits, size_t place) { return (bits[place / 8] >> place % 8 & 1) != 0; }

bool IsConsistent(const Neighbourhood& neighbourhood) {
  const v1::Sensing& settings = neighbourhood.configuration().sensing();
  const std::vector<std::string_view> agents = AgentsOf(settings);
  const std::vector<VariableId> events = EventsOf(neighbourhood);
  if (events.empty() || absl::c_adjacent_find(events) != events.end() ||
      absl::c_adjacent_find(agents, std::greater_equal()) != agents.end() ||
      settings.filters_size() != neighbourhood.size()) {
    return false;
  }
  const int self = PlaceOf(agents, neighbourhood.name());
  const auto leaves_out = [&](std::string_view bits, int agent) {
    return agent >= 0 && bits.size() == (agents.size() + 7) / 8 && !HasBit(bits, agent);
  };
  for (int link = 0; link < neighbourhood.size(); ++link) {
    const int neighbour = PlaceOf(agents, neighbourhood.link(link).neighbour());
    if (neighbourhood.link(link).shared() != events || neighbour == self ||
        !leaves_out(settings.filters(link).passes(), neighbour) ||
        !leaves_out(settings.filters(link).takes(), self)) {
      return false;
    }
  }
  return self >= 0;
}

}  // namespace

absl::Status CheckSensing(const Neighbourhood& neighbourhood) {
  const std::string& name = neighbourhood.name();
  for (const std::string& event : neighbourhood.configuration().sensing().events()) {
    if (absl::c_linear_search(neighbourhood.options().policy.events, event)) continue;
    return PermissionDenied("sensor interpretation needs {} among the `events` in {}'s config",
                            event, name);
  }
  if (neighbourhood.model().kind == Model::Kind::kBareGraph) {
    return InvalidArgument("{} holds a bare graph, which cannot interpret sensors", name);
  }
  if (!IsConsistent(neighbourhood)) {
    return InvalidArgument("the events, agents and filters given to {} do not fit its links", name);
  }
  double joint_states = 1;
  for (const VariableId event : EventsOf(neighbourhood)) {
    joint_states *= neighbourhood.model().variables[event].states.size();
  }
  if (joint_states <= kMaxJointStates) return absl::OkStatus();
  return ResourceExhausted(
      "the events have {:.15g} joint states, where the limit is {:.0f} (2^24); a vector over them "
      "would take {:.3g} GB of memory, so use fewer events",
      joint_states, kMaxJointStates, joint_states * sizeof(double) / 1e9);
}

absl::StatusOr<std::shared_ptr<Field>> Field::Compile(
    std::shared_ptr<const Neighbourhood> neighbourhood, const std::stop_token& stop) {
  SEPSET_RETURN_IF_ERROR(CheckSensing(*neighbourhood));
  SEPSET_ASSIGN_OR_RETURN(CentralCluster cluster,
                          CentralCluster::Compile(neighbourhood->model(), EventsOf(*neighbourhood),
                                                  neighbourhood->options().memory, stop));
  return std::shared_ptr<Field>(new Field(std::move(neighbourhood), std::move(cluster)));
}

Field::Field(std::shared_ptr<const Neighbourhood> neighbourhood, CentralCluster cluster)
    : links_(std::move(neighbourhood)),
      cluster_(std::move(cluster)),
      agents_(AgentsOf(settings())),
      self_(PlaceOf(agents_, links_->name())),
      compared_(links_->size()) {
  std::ranges::copy_if(cluster_.events(), std::back_inserter(decided_), [&](VariableId event) {
    return absl::c_linear_search(settings().decides(), links_->model().variables[event].name);
  });
  std::ranges::sort(decided_);

  const auto set_of = [&](std::string_view bits) {
    AgentSet set(agents_.size());
    for (size_t agent = 0; agent < set.size(); ++agent) set[agent] = HasBit(bits, agent);
    return set;
  };
  filters_.reserve(links_->size());
  for (int link = 0; link < links_->size(); ++link) {
    const v1::Sensing::Filter& filter = settings().filters(link);
    filters_.push_back({PlaceOf(agents_, links_->link(link).neighbour()), set_of(filter.passes()),
                        set_of(filter.takes())});
  }
}

bool Field::IsEvent(VariableId variable) const {
  return absl::c_linear_search(cluster_.events(), variable);
}

bool Field::IsUndecided(VariableId variable) const {
  return IsEvent(variable) && !absl::c_linear_search(decided_, variable);
}

std::vector<absl::Status> Field::ComparePriors(const std::vector<int>& links, bool in_use,
                                               absl::Time deadline) {
  std::vector<Exchange<v1::ComparePriorsRequest, v1::ComparePriorsResponse>> exchanges;
  for (const int link : links) {
    if (compared(link)) continue;
    auto& exchange = exchanges.emplace_back();
    exchange.link = link;
    exchange.request.set_field(settings().field());
    if (in_use) exchange.request.set_compilation_in_use(links_->compilation());
    *exchange.request.mutable_side() = InterfaceCheck(*links_).MakeMessage(link);
    exchange.request.mutable_log_prior()->Assign(cluster_.prior().begin(), cluster_.prior().end());
  }
  links_->CallAll(exchanges, deadline);
  std::vector<absl::Status> outcomes(links.size());
  for (const auto& exchange : exchanges) {
    outcomes[absl::c_find(links, exchange.link) - links.begin()] = exchange.status;
    if (exchange.status.ok()) compared_[exchange.link] = true;
  }
  return outcomes;
}

absl::Status Field::Serve(const Caller& caller, uint64_t digest, const Message& request,
                          const Message& response,
                          absl::FunctionRef<absl::Status(int)> handler) const {
  if (digest != settings().field()) return WrongCompilation(links_->name());
  return links_->Serve(caller, links_->compilation(), request, response, handler);
}

absl::Status Field::Answer(const Caller& caller, const v1::ComparePriorsRequest& request,
                           v1::ComparePriorsResponse* response) {
  return Serve(caller, request.field(), request, *response,
               [&](int link) { return CheckPrior(link, request); });
}

absl::Status Field::CheckPrior(int link, const v1::ComparePriorsRequest& request) {
  SEPSET_RETURN_IF_ERROR(InterfaceCheck(*links_).Receive(link, request.side()));
  if (!absl::c_equal(cluster_.prior(), request.log_prior(), SameProbability)) {
    return DifferentPriors(link, {request.log_prior().data(), request.log_prior().size() + 0UL});
  }
  compared_[link] = true;
  return absl::OkStatus();
}

absl::Status Field::DifferentPriors(int link, std::span<const double> theirs) const {
  const std::string lead = fmt::format("{} and {} give the events different priors",
                                       links_->link(link).neighbour(), links_->name());
  if (theirs.size() != cluster_.joint_states()) return InvalidArgument("{}", lead);
  const auto same = [](double a, double b) { return SameProbability(std::log(a), std::log(b)); };
  for (const VariableId event : cluster_.events()) {
    if (absl::c_equal(cluster_.Marginal(theirs, event), cluster_.Marginal(cluster_.prior(), event),
                      same)) {
      continue;
    }
    return InvalidArgument("{}: they disagree on {}", lead, links_->model().variables[event].name);
  }
  return InvalidArgument("{}: they disagree on how the events depend on one another", lead);
}

absl::Status Field::Verify(absl::Time deadline) {
  std::vector<int> later = links_->LinksBut(kNoLink);
  std::erase_if(later, [&](int link) { return filters_[link].neighbour < self_; });
  absl::Status failure;
  for (const absl::Status& outcome : ComparePriors(later, /*in_use=*/false, deadline)) {
    if (absl::IsInvalidArgument(outcome)) return outcome;
    failure.Update(outcome);
  }
  return failure;
}

}  // namespace sepset
