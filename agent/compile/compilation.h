// One agent's part in one compilation, from the interface check to its triangulated graph.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/compile/acyclicity_check.h"
#include "agent/compile/co_triangulation.h"
#include "agent/compile/d_sepset_check.h"
#include "agent/compile/gossip.h"
#include "agent/compile/interface_check.h"
#include "agent/compile/moralization.h"
#include "agent/compile/structure.h"
#include "agent/compile/table_claims.h"
#include "agent/compile/tie_check.h"
#include "common/base/mutex.h"

namespace sepset {

// Fails unless the vendor has consented to what the configuration reveals beyond the default.
absl::Status CheckConsent(const Neighbourhood& neighbourhood);

// The steps run in a fixed order, each begun by the first call that belongs to it. Thread-safe; a
// call that arrives during another is refused.
//
// The cause of a failure may name a variable of another link, so it never travels between agents:
// it is kept here for the coordinator to fetch, and callers learn only where to ask.
class Compilation {
 public:
  explicit Compilation(std::shared_ptr<const Neighbourhood> neighbourhood);

  const Neighbourhood& neighbourhood() const { return *neighbourhood_; }

  // With this agent as the root.
  absl::Status Verify(const CallContext& context);
  absl::StatusOr<int> Triangulate(const CallContext& context);

  // Any of the Peer service's calls up to DistributeDlink.
  template <typename Request, typename Response>
  absl::Status Answer(int caller, const Request& request, Response* response,
                      const CallContext& context) {
    return RunExclusively(context.stop, [&]() -> absl::Status {
      busy_.AssertHeld();
      SEPSET_RETURN_IF_ERROR(Enter(StepOf(request)));
      return HandlerOf(request).Answer(caller, request, response, context);
    });
  }

  // Triangulates the private remainder of the graph.
  absl::StatusOr<Structure> Finish(double expected_cases, const std::stop_token& stop);

  // Adds the failure and the variables on cycles, which are all shared.
  void Report(v1::GetStatusResponse* status) const;
  // The cause of that failure, if only the owner may see it.
  std::string private_failure() const;

 private:
  enum class Step { kInterface, kParents, kClaims, kTies, kMarks, kMoralLinks, kTriangulation };

  static Step StepOf(const v1::ShareInterfaceRequest&) { return Step::kInterface; }
  static Step StepOf(const v1::ShareParentsRequest&) { return Step::kParents; }
  static Step StepOf(const v1::ShareClaimsRequest&) { return Step::kClaims; }
  static Step StepOf(const v1::ShareTiedTablesRequest&) { return Step::kTies; }
  static Step StepOf(const v1::ShareMarksRequest&) { return Step::kMarks; }
  static Step StepOf(const v1::ShareMoralLinksRequest&) { return Step::kMoralLinks; }
  static Step StepOf(const Message&) { return Step::kTriangulation; }

  auto& HandlerOf(const v1::ShareInterfaceRequest&) ABSL_EXCLUSIVE_LOCKS_REQUIRED(busy_) {
    return interface_;
  }
  auto& HandlerOf(const v1::ShareParentsRequest&) ABSL_EXCLUSIVE_LOCKS_REQUIRED(busy_) {
    return *parents_;
  }
  auto& HandlerOf(const v1::ShareClaimsRequest&) ABSL_EXCLUSIVE_LOCKS_REQUIRED(busy_) {
    return *claims_;
  }
  auto& HandlerOf(const v1::ShareTiedTablesRequest&) ABSL_EXCLUSIVE_LOCKS_REQUIRED(busy_) {
    return *ties_;
  }
  auto& HandlerOf(const v1::ShareMarksRequest&) ABSL_EXCLUSIVE_LOCKS_REQUIRED(busy_) {
    return *marks_;
  }
  auto& HandlerOf(const v1::ShareMoralLinksRequest&) ABSL_EXCLUSIVE_LOCKS_REQUIRED(busy_) {
    return *moral_links_;
  }
  auto& HandlerOf(const Message&) ABSL_EXCLUSIVE_LOCKS_REQUIRED(busy_) { return *triangulation_; }

  template <typename Request>
  absl::Status RunStepAsRoot(const CallContext& context) ABSL_EXCLUSIVE_LOCKS_REQUIRED(busy_);
  // Runs `work` with `busy_` held. If it fails or is stopped, so does every later call.
  absl::Status RunExclusively(const std::stop_token& stop, absl::FunctionRef<absl::Status()> work);
  absl::Status Enter(Step step) ABSL_EXCLUSIVE_LOCKS_REQUIRED(busy_);
  absl::Status DecideTables() ABSL_EXCLUSIVE_LOCKS_REQUIRED(busy_);
  bool bare_graph() const { return neighbourhood_->model().kind == Model::Kind::kBareGraph; }

  const std::shared_ptr<const Neighbourhood> neighbourhood_;

  Mutex busy_;  // Held across calls to neighbours.
  Step step_ ABSL_GUARDED_BY(busy_) = Step::kInterface;
  bool failed_ ABSL_GUARDED_BY(busy_) = false;
  std::vector<bool> uses_own_table_ ABSL_GUARDED_BY(busy_);
  std::vector<VariableId> unlinked_placeholders_ ABSL_GUARDED_BY(busy_);
  Gossip<InterfaceCheck> interface_ ABSL_GUARDED_BY(busy_);
  std::optional<Gossip<DSepsetCheck>> parents_ ABSL_GUARDED_BY(busy_);
  std::optional<Gossip<TableClaims>> claims_ ABSL_GUARDED_BY(busy_);
  std::optional<Gossip<TieCheck>> ties_ ABSL_GUARDED_BY(busy_);
  std::optional<Gossip<AcyclicityCheck>> marks_ ABSL_GUARDED_BY(busy_);
  std::optional<Gossip<Moralization>> moral_links_ ABSL_GUARDED_BY(busy_);
  std::optional<CoTriangulation> triangulation_ ABSL_GUARDED_BY(busy_);

  mutable Mutex report_mutex_;
  std::string failure_ ABSL_GUARDED_BY(report_mutex_);
  std::string private_failure_ ABSL_GUARDED_BY(report_mutex_);
  std::vector<std::string> cyclic_variables_ ABSL_GUARDED_BY(report_mutex_);
};

}  // namespace sepset
