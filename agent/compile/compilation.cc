#include "agent/compile/compilation.h"

#include <utility>

#include "agent/compile/placeholders.h"

namespace sepset {
namespace {

// Unlike every other error, this one does not make the compilation fail for good.
absl::Status OutOfTurn(const std::string& agent) {
  return FailedPrecondition("{} is at another step of this compilation", agent);
}

// Unlocks a mutex that its caller has locked with TryLock.
class ABSL_SCOPED_LOCKABLE AdoptedLock {
 public:
  explicit AdoptedLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) : mutex_(mutex) {}
  AdoptedLock(const AdoptedLock&) = delete;
  AdoptedLock& operator=(const AdoptedLock&) = delete;
  ~AdoptedLock() ABSL_UNLOCK_FUNCTION() { mutex_.Unlock(); }

 private:
  Mutex& mutex_;
};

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
      uses_own_table_(neighbourhood_->model().variables.size(), true),
      interface_(*neighbourhood_) {}

absl::Status Compilation::RunExclusively(const std::stop_token& stop,
                                         absl::FunctionRef<absl::Status()> work) {
  if (!busy_.TryLock()) return OutOfTurn(neighbourhood_->name());
  const AdoptedLock lock(busy_);
  if (!failed_) {
    absl::Status status = work();
    if (stop.stop_requested()) {
      failed_ = true;
      return CheckNotStopped(stop);
    }
    if (status.ok() || status == OutOfTurn(neighbourhood_->name())) return status;
    failed_ = true;
    // An aborted call has its cause at some other agent.
    if (!absl::IsAborted(status)) {
      const MutexLock report_lock(report_mutex_);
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
      marks_.emplace(links, uses_own_table_);
      break;
    case Step::kMoralLinks:
      if (marks_) {
        const MutexLock lock(report_mutex_);
        cyclic_variables_ = marks_->step().UnmarkedSharedVariables();
      }
      moral_links_.emplace(links, uses_own_table_);
      break;
    case Step::kTriangulation:
      // Left until now so that every agent has listed its variables on the cycle.
      if (const MutexLock lock(report_mutex_); !cyclic_variables_.empty()) {
        return InvalidArgument("the subnets form a directed cycle");
      }
      triangulation_.emplace(links, moral_links_->step().graph());
      break;
  }
  step_ = step;
  return absl::OkStatus();
}

absl::Status Compilation::DecideTables() {
  SEPSET_ASSIGN_OR_RETURN(uses_own_table_, claims_->step().Decide());
  auto unlinked = CheckPlaceholders(*neighbourhood_, claims_->step());
  if (unlinked.ok()) {
    unlinked_placeholders_ = *std::move(unlinked);
    return absl::OkStatus();
  }
  const MutexLock lock(report_mutex_);
  private_failure_ = MessageOf(unlinked.status());
  return FailedPrecondition(
      "{} would take a uniform placeholder for a prior, as the system file omits a link or a "
      "variable that its config shares; `sepset-agent status` there names the variable",
      neighbourhood_->name());
}

template <typename Request>
absl::Status Compilation::RunStepAsRoot(const CallContext& context) {
  const Request& kind = Request::default_instance();
  SEPSET_RETURN_IF_ERROR(Enter(StepOf(kind)));
  return HandlerOf(kind).Propagate(kNoLink, context.deadline);
}

absl::Status Compilation::Verify(const CallContext& context) {
  return RunExclusively(context.stop, [&] {
    busy_.AssertHeld();
    SEPSET_RETURN_IF_ERROR(RunStepAsRoot<v1::ShareInterfaceRequest>(context));
    if (!bare_graph()) {
      SEPSET_RETURN_IF_ERROR(RunStepAsRoot<v1::ShareParentsRequest>(context));
      SEPSET_RETURN_IF_ERROR(RunStepAsRoot<v1::ShareClaimsRequest>(context));
      SEPSET_RETURN_IF_ERROR(RunStepAsRoot<v1::ShareTiedTablesRequest>(context));
      SEPSET_RETURN_IF_ERROR(RunStepAsRoot<v1::ShareMarksRequest>(context));
    }
    return RunStepAsRoot<v1::ShareMoralLinksRequest>(context);
  });
}

absl::StatusOr<int> Compilation::Triangulate(const CallContext& context) {
  int rounds = 0;
  SEPSET_RETURN_IF_ERROR(RunExclusively(context.stop, [&]() -> absl::Status {
    busy_.AssertHeld();
    SEPSET_RETURN_IF_ERROR(Enter(Step::kTriangulation));
    SEPSET_ASSIGN_OR_RETURN(rounds, triangulation_->Run(context));
    return absl::OkStatus();
  }));
  return rounds;
}

absl::StatusOr<Structure> Compilation::Finish(double expected_cases, const std::stop_token& stop) {
  Structure structure;
  // This step changes nothing here, so one that is stopped can be tried again.
  SEPSET_RETURN_IF_ERROR(RunExclusively(/*stop=*/{}, [&] {
    busy_.AssertHeld();
    if (!triangulation_ || !triangulation_->settled()) return OutOfTurn(neighbourhood_->name());
    structure = {.neighbourhood = neighbourhood_,
                 .uses_own_table = uses_own_table_,
                 .moral_edges = moral_links_->step().graph().Edges(),
                 .fill_ins = triangulation_->Finish(expected_cases, stop),
                 .parent = triangulation_->parent(),
                 .unlinked_placeholders = unlinked_placeholders_};
    if (claims_) structure.tied = claims_->step().Tied();
    return absl::OkStatus();
  }));
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(stop));
  return structure;
}

std::string Compilation::private_failure() const {
  const MutexLock lock(report_mutex_);
  return private_failure_;
}

void Compilation::Report(v1::GetStatusResponse* status) const {
  const MutexLock lock(report_mutex_);
  status->set_failure(failure_);
  for (const std::string& name : cyclic_variables_) status->add_cyclic_variables(name);
}

}  // namespace sepset
