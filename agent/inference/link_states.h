// The state of all of an agent's links, for the live evidence or for one batch: the versions and
// ages of the beliefs, which links are down, and whether there is news to relay. It reads no
// belief's numbers, except to tell whether they have changed.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "agent/inference/link_state.h"
#include "agent/links/neighbourhood.h"
#include "sepset/v1/stored.pb.h"

namespace sepset {

// How current the neighbours' beliefs are.
struct Freshness {
  std::vector<v1::Stale> stale;
  // Every observation that another agent made before this time is included. Unset if a neighbour
  // has never been heard, or none exists.
  std::optional<google::protobuf::Timestamp> communicated_at;
};

// Not thread-safe.
class LinkStates {
 public:
  // What the agent's own evidence adds to the age of the beliefs that it sends.
  struct OwnBasis {
    absl::Time as_of;
    bool ignores_evidence = false;
  };

  // `neighbourhood` must outlive it.
  LinkStates(const Neighbourhood& neighbourhood, Incarnation self);

  LinkState& operator[](int link) { return links_[link]; }
  const LinkState& operator[](int link) const { return links_[link]; }

  // Wraps `beliefs`, one for each of `links`, in reports. With `only_changes`, a neighbour that has
  // nothing to learn gets none.
  std::vector<std::optional<v1::Report>> MakeReports(
      const std::vector<int>& links, std::span<const std::shared_ptr<const Belief>> beliefs,
      OwnBasis own, bool only_changes);
  Freshness freshness() const;

  // LinkState::NoteExplanation for every link, and NoteInputChanged for every link but `source`.
  void NoteExplanation();
  void NoteInputChanged(int source);

  // From this time on, a link over which nothing has ever come is retried as if it were down.
  void ExpectContactBy(absl::Time time) { contact_due_ = time; }
  // In ascending order.
  std::vector<int> LinksToRetry() const;

  // Call these around a collect. Many neighbours may rejoin at once, so BeginCollect returns false
  // for a `rejoining` collect while another is running. When the last one ends, EndCollect
  // schedules a relay in its place, and returns true.
  bool BeginCollect(bool rejoining);
  bool EndCollect();
  void ScheduleRelay() { relay_due_ = true; }
  bool TakeRelayDue() { return std::exchange(relay_due_, false); }

  // The record of the neighbour's last report, without the belief itself.
  v1::StoredBelief ToStored(int link) const;
  void Restore(int link, const v1::StoredBelief& stored);

 private:
  const Clock& clock() const { return *neighbourhood_.options().clock; }
  std::vector<EvidenceAge> AgesFor(const std::vector<int>& links, OwnBasis own) const;

  const Neighbourhood& neighbourhood_;
  const absl::Time began_;
  std::vector<LinkState> links_;
  absl::Time contact_due_ = absl::InfiniteFuture();
  int collects_under_way_ = 0;
  bool relay_after_collect_ = false;
  bool relay_due_ = false;
};

}  // namespace sepset
