#include "agent/compile/compilation.h"

#include <utility>

#include "agent/compile/placeholders.h"

namespace sepset {
namespace {

// The one refusal that leaves a compilation as it was.
absl::Status OutOfTurn(const std::string& agent) {
  return FailedPrecondition("{} is at another step of this compilation", agent);
}

}  // namespace

absl::Status CheckConsent(const Neighbourhood& neighbourhood) {
  if (neighbourhood.configuration().method() == v1::METHOD_PUBLISHED &&
      !neighbourhood.options().policy.consent.published_method) {
    return PermissionDenied(
        "the method `published` needs the consent `published_method` in {}'s config",
        neighbourhood.name());
  }
  return CheckOwnerOverrides(neighbourhood);
}

Compilation::Compilation(std::shared_ptr<const Neighbourhood> neighbourhood)
    : neighbourhood_(std::move(neighbourhood)),
      table_counts_(neighbourhood_->model().variables.size(), true),
      interface_(*neighbourhood_) {}

absl::Status Compilation::Guarded(absl::FunctionRef<absl::Status()> work) {
  const std::unique_lock lock(busy_, std::try_to_lock);
  if (!lock) return OutOfTurn(neighbourhood_->name());
  if (!failed_) {
    absl::Status status = work();
    if (status.ok() || status == OutOfTurn(neighbourhood_->name())) return status;
    failed_ = true;
    // An aborted call has its cause at some other agent.
    if (!absl::IsAborted(status)) {
      const std::lock_guard report_lock(report_mutex_);
      // The coordinator would otherwise take the fault for one of its own connection.
      const std::string where = "from " + neighbourhood_->name();
      failure_ = MessageOf(absl::IsUnavailable(status) ? WithContext(where, status) : status);
    }
  }
  return Aborted("the compilation failed at or beyond {}", neighbourhood_->name());
}

absl::Status Compilation::Enter(Step step) {
  if (step == step_) return absl::OkStatus();
  const Step next = bare_graph() && step_ == Step::kInterface
                        ? Step::kMoralLinks
                        : static_cast<Step>(static_cast<int>(step_) + 1);
  if (step != next) return OutOfTurn(neighbourhood_->name());

  const Neighbourhood& links = *neighbourhood_;
  switch (step) {
    case Step::kInterface:
      break;
    case Step::kParents:
      parents_.emplace(links);
      break;
    case Step::kClaims:
      claims_.emplace(links, parents_->step());
      break;
    case Step::kTies:
      SEPSET_RETURN_IF_ERROR(DecideTables());
      ties_.emplace(links, parents_->step(), claims_->step());
      break;
    case Step::kMarks:
      marks_.emplace(links, table_counts_);
      break;
    case Step::kMoralLinks:
      if (marks_) {
        const std::lock_guard lock(report_mutex_);
        cyclic_variables_ = marks_->step().UnmarkedSharedVariables();
      }
      moral_links_.emplace(links, table_counts_);
      break;
    case Step::kTriangulation:
      // Left until now so that every agent has listed its variables on the cycle.
      if (!cyclic_variables_.empty()) return InvalidArgument("the subnets form a directed cycle");
      triangulation_.emplace(links, moral_links_->step().graph());
      break;
  }
  step_ = step;
  return absl::OkStatus();
}

absl::Status Compilation::DecideTables() {
  SEPSET_ASSIGN_OR_RETURN(table_counts_, claims_->step().Decide());
  auto unlinked = CheckPlaceholders(*neighbourhood_, claims_->step());
  if (unlinked.ok()) {
    unlinked_placeholders_ = *std::move(unlinked);
    return absl::OkStatus();
  }
  const std::lock_guard lock(report_mutex_);
  private_failure_ = MessageOf(unlinked.status());
  return FailedPrecondition(
      "{} would take a uniform placeholder for a prior, as the system file omits a link or a "
      "variable that its config shares; `sepset-agent status` there names the variable",
      neighbourhood_->name());
}

template <typename Request>
absl::Status Compilation::Lead(absl::Time deadline) {
  const Request& kind = Request::default_instance();
  SEPSET_RETURN_IF_ERROR(Enter(StepOf(kind)));
  return HandlerOf(kind).Spread(kNoLink, deadline);
}

absl::Status Compilation::Verify(absl::Time deadline) {
  return Guarded([&] {
    SEPSET_RETURN_IF_ERROR(Lead<v1::ShareInterfaceRequest>(deadline));
    if (!bare_graph()) {
      SEPSET_RETURN_IF_ERROR(Lead<v1::ShareParentsRequest>(deadline));
      SEPSET_RETURN_IF_ERROR(Lead<v1::ShareClaimsRequest>(deadline));
      SEPSET_RETURN_IF_ERROR(Lead<v1::ShareTiedTablesRequest>(deadline));
      SEPSET_RETURN_IF_ERROR(Lead<v1::ShareMarksRequest>(deadline));
    }
    return Lead<v1::ShareMoralLinksRequest>(deadline);
  });
}

absl::StatusOr<int> Compilation::Triangulate(absl::Time deadline) {
  int rounds = 0;
  SEPSET_RETURN_IF_ERROR(Guarded([&]() -> absl::Status {
    SEPSET_RETURN_IF_ERROR(Enter(Step::kTriangulation));
    SEPSET_ASSIGN_OR_RETURN(rounds, triangulation_->Run(deadline));
    return absl::OkStatus();
  }));
  return rounds;
}

absl::StatusOr<Structure> Compilation::Finish(double expected_cases) {
  Structure structure;
  SEPSET_RETURN_IF_ERROR(Guarded([&] {
    if (!triangulation_ || !triangulation_->settled()) return OutOfTurn(neighbourhood_->name());
    structure = {.neighbourhood = neighbourhood_,
                 .table_counts = table_counts_,
                 .moral_edges = moral_links_->step().graph().Edges(),
                 .fill_ins = triangulation_->Finish(expected_cases),
                 .parent = triangulation_->parent(),
                 .unlinked_placeholders = unlinked_placeholders_};
    if (claims_) structure.tied = claims_->step().Tied();
    return absl::OkStatus();
  }));
  return structure;
}

std::string Compilation::private_failure() const {
  const std::lock_guard lock(report_mutex_);
  return private_failure_;
}

void Compilation::Report(v1::GetStatusResponse* status) const {
  const std::lock_guard lock(report_mutex_);
  status->set_failure(failure_);
  for (const std::string& name : cyclic_variables_) status->add_cyclic_variables(name);
}

}  // namespace sepset
