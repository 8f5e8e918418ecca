// The state of one end of one link: which of the neighbour's reports is the latest, how old its
// evidence is, and what the neighbour has yet to receive.
//
// Reports are ordered without dates or stored counters, so neither setting the clock nor restoring
// a backup can confuse the order. Instead, each report says the earliest time, on the
// receiver's steady clock, at which it can have been made. It replaces the report that is held if
// it was made after that one arrived, or has a higher sequence number in the same incarnation.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/engine/belief.h"
#include "sepset/v1/peer.pb.h"

namespace sepset {

// One run of an agent under one compilation. A restart or a new compilation begins another.
struct Incarnation {
  uint64_t id = 0;  // Random, and not 0.
  absl::Time began;

  v1::ClockReading ReadingAt(absl::Time now) const;
};

// As v1::Stale, with a steady time.
struct StalePart {
  std::string agent;
  std::optional<absl::Time> since;
  bool ignores_evidence = false;
};

// How current the evidence in a belief is.
struct EvidenceAge {
  absl::Time as_of;  // Every observation made before this time is included.
  std::vector<StalePart> stale;
};

// Writes how old the evidence is at `now`.
void WriteEvidenceAge(const EvidenceAge& age, absl::Time now, v1::Report* report);
// `made_at` is when the report had those ages.
EvidenceAge ReadEvidenceAge(const v1::Report& report, absl::Time made_at);

// Not thread-safe.
class LinkState {
 public:
  enum class Receipt {
    kNewBelief,
    kNewAge,  // The same belief, but with other parts stale.
    kNothingNew,
    kUnusable,  // It cannot be dated, or leaves out a belief that is not held.
  };

  explicit LinkState(Incarnation self) : self_(self) {}

  void NoteClock(const v1::ClockReading& reading, absl::Time now);
  // Whether any message has come from the neighbour.
  bool contacted() const { return neighbour_clock_.incarnation() != 0; }

  Receipt Receive(const v1::Report& report, absl::Time now);
  // Takes up a stored belief.
  void Restore(uint64_t version, EvidenceAge age);
  // Of the neighbour's belief. Nothing if it has never been heard.
  const std::optional<EvidenceAge>& age() const { return age_; }
  uint64_t held_version() const { return held_version_; }
  // Adds the neighbour if the link is down or nothing has ever come over it, and otherwise the
  // agents that the neighbour has reported as stale.
  void AddStale(const std::string& neighbour, std::vector<StalePart>& stale) const;

  // Whether the neighbour lacks this belief, or does not know that these parts are stale.
  bool IsNews(const std::shared_ptr<const Belief>& belief, const EvidenceAge& age) const;
  // The belief gets the new `version`, unless it equals the last one sent.
  v1::Report MakeReport(const std::shared_ptr<const Belief>& belief, EvidenceAge age,
                        uint64_t version, absl::Time now);
  // An explanation depends on more than the belief shows, and the neighbour drops its part of one
  // only when it gets a new version. So after NoteExplanation, the first NoteInputChanged gives the
  // next message a new version even if the belief is the same.
  void NoteExplanation() { explained_ = true; }
  void NoteInputChanged() { needs_new_version_ |= std::exchange(explained_, false); }
  // Frees the last belief sent. That is for batches, whose beliefs are large and are sent once.
  void ForgetSent() { sent_ = nullptr; }
  void NoteDelivered(uint64_t version) { delivered_version_ = version; }

  // A call has failed. Returns whether that makes the side stale, which it does unless the side has
  // been heard since the call began.
  bool MarkDown(absl::Time called_at);
  // Whether the neighbour may have missed a report, so that the link must be tried again.
  void set_missed_reports(bool missed) { missed_reports_ = missed; }
  // True from a failed call until beliefs have crossed the link in both directions again.
  bool down() const { return silent_since_failure_ || missed_reports_; }

 private:
  // The least that the neighbour's clock can read.
  int64_t NeighbourNanoseconds(absl::Time now) const;

  Incarnation self_;
  v1::ClockReading neighbour_clock_;
  absl::Time neighbour_clock_at_;

  // The last report taken.
  uint64_t incarnation_heard_ = 0;
  uint64_t sequence_heard_ = 0;
  absl::Time heard_at_ = absl::InfinitePast();
  uint64_t held_version_ = 0;
  std::optional<EvidenceAge> age_;
  bool silent_since_failure_ = false;  // No report has arrived since a call failed.

  // The last report made.
  uint64_t sequence_ = 0;
  std::shared_ptr<const Belief> sent_;
  uint64_t sent_version_ = 0;
  std::vector<StalePart> sent_stale_;
  uint64_t delivered_version_ = 0;
  bool missed_reports_ = false;
  bool explained_ = false;
  bool needs_new_version_ = false;
};

}  // namespace sepset
