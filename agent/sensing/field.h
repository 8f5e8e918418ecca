// An agent's place in a sensor field under one compilation: its central cluster, its links'
// filters, and which neighbours are known to share its prior.
#pragma once

#include <atomic>
#include <memory>
#include <string_view>
#include <vector>

#include "agent/links/neighbourhood.h"
#include "agent/sensing/central_cluster.h"
#include "agent/sensing/virtual_sepsets.h"

namespace sepset {

// Fails unless the vendor allows these events, they are few enough, and the configuration is
// consistent. It allocates no table, and its errors are fit for anyone's eyes.
absl::Status CheckSensing(const Neighbourhood& neighbourhood);

// Thread-safe.
class Field {
 public:
  // Only the owner may see why this fails.
  static absl::StatusOr<std::shared_ptr<Field>> Compile(
      std::shared_ptr<const Neighbourhood> neighbourhood, const std::stop_token& stop);

  const std::shared_ptr<const Neighbourhood>& shared_neighbourhood() const { return links_; }
  const Neighbourhood& neighbourhood() const { return *links_; }
  const v1::Sensing& settings() const { return links_->configuration().sensing(); }
  const CentralCluster& cluster() const { return cluster_; }
  const std::vector<LinkFilter>& filters() const { return filters_; }

  // Every agent of the system, in name order.
  const std::vector<std::string_view>& agents() const { return agents_; }
  int self() const { return self_; }

  bool IsEvent(VariableId variable) const;
  bool IsUndecided(VariableId variable) const;
  // In the model's order.
  const std::vector<VariableId>& decided() const { return decided_; }

  // As Neighbourhood::Serve. The caller needs the same digest of the system file, but not the same
  // compilation, since it may have been away during the last one.
  absl::Status Serve(const Caller& caller, uint64_t digest, const Message& request,
                     const Message& response, absl::FunctionRef<absl::Status(int)> handler) const;

  // No vector crosses a link until its ends have been found to have the same prior.
  bool compared(int link) const { return compared_[link]; }
  // For each of the links, kInvalidArgument if its ends differ, or why it could not be tried.
  std::vector<absl::Status> ComparePriors(const std::vector<int>& links, bool in_use,
                                          absl::Time deadline);
  absl::Status Answer(const Caller& caller, const v1::ComparePriorsRequest& request,
                      v1::ComparePriorsResponse* response);
  // Compares with the neighbours whose names come later. If priors differ on some link, that is
  // the error returned.
  absl::Status Verify(absl::Time deadline);

 private:
  Field(std::shared_ptr<const Neighbourhood> neighbourhood, CentralCluster cluster);

  absl::Status CheckPrior(int link, const v1::ComparePriorsRequest& request);
  absl::Status DifferentPriors(int link, std::span<const double> theirs) const;

  const std::shared_ptr<const Neighbourhood> links_;
  const CentralCluster cluster_;
  const std::vector<std::string_view> agents_;
  const int self_;
  std::vector<VariableId> decided_;
  std::vector<LinkFilter> filters_;
  std::vector<std::atomic<bool>> compared_;
};

}  // namespace sepset
