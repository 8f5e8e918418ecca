// One agent's part in one compilation, from the interface check to its triangulated graph.
#pragma once

#include <memory>
#include <mutex>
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
  absl::Status Verify(absl::Time deadline);
  absl::StatusOr<int> Triangulate(absl::Time deadline);

  // Any of the Peer service's calls up to DistributeDlink.
  template <typename Request, typename Response>
  absl::Status Answer(int caller, const Request& request, Response* response, absl::Time deadline) {
    return Guarded([&]() -> absl::Status {
      SEPSET_RETURN_IF_ERROR(Enter(StepOf(request)));
      return HandlerOf(request).Answer(caller, request, response, deadline);
    });
  }

  // Triangulates the private remainder of the graph.
  absl::StatusOr<Structure> Finish(double expected_cases);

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

  auto& HandlerOf(const v1::ShareInterfaceRequest&) { return interface_; }
  auto& HandlerOf(const v1::ShareParentsRequest&) { return *parents_; }
  auto& HandlerOf(const v1::ShareClaimsRequest&) { return *claims_; }
  auto& HandlerOf(const v1::ShareTiedTablesRequest&) { return *ties_; }
  auto& HandlerOf(const v1::ShareMarksRequest&) { return *marks_; }
  auto& HandlerOf(const v1::ShareMoralLinksRequest&) { return *moral_links_; }
  auto& HandlerOf(const Message&) { return *triangulation_; }

  template <typename Request>
  absl::Status Lead(absl::Time deadline);
  absl::Status Guarded(absl::FunctionRef<absl::Status()> work);
  absl::Status Enter(Step step);
  absl::Status DecideTables();
  bool bare_graph() const { return neighbourhood_->model().kind == Model::Kind::kBareGraph; }

  const std::shared_ptr<const Neighbourhood> neighbourhood_;

  std::mutex busy_;  // Held across calls to neighbours; guards the members up to the next mutex.
  Step step_ = Step::kInterface;
  bool failed_ = false;
  std::vector<bool> table_counts_;
  std::vector<VariableId> unlinked_placeholders_;
  Gossip<InterfaceCheck> interface_;
  std::optional<Gossip<DSepsetCheck>> parents_;
  std::optional<Gossip<TableClaims>> claims_;
  std::optional<Gossip<TieCheck>> ties_;
  std::optional<Gossip<AcyclicityCheck>> marks_;
  std::optional<Gossip<Moralization>> moral_links_;
  std::optional<CoTriangulation> triangulation_;

  mutable std::mutex report_mutex_;
  std::string failure_;
  std::string private_failure_;
  std::vector<std::string> cyclic_variables_;
};

}  // namespace sepset
