#include "agent/inference/link_state.h"

#include <absl/algorithm/container.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "agent/inference/belief_wire.h"

namespace sepset {
namespace {

// Two steady clocks run at the same rate to within this share, even while NTP corrects them.
constexpr double kMaxDrift = 1e-3;
// Evidence that has no bearing on a link still changes the last bits of a normalised belief.
constexpr double kRoundingNoise = 1e-13;

bool SameBelief(const std::shared_ptr<const Belief>& a, const std::shared_ptr<const Belief>& b) {
  if (a == b || a == nullptr || b == nullptr) return a == b;
  if (!a->normalised || !b->normalised) return *a == *b;
  return a->support == b->support && a->exponents == b->exponents &&
         absl::c_equal(a->values, b->values,
                       [](double x, double y) { return std::abs(x - y) <= kRoundingNoise * x; });
}

// Times are estimated afresh from each report, so they are not compared.
bool SameParts(const std::vector<StalePart>& a, const std::vector<StalePart>& b) {
  return absl::c_equal(a, b, [](const StalePart& x, const StalePart& y) {
    return x.agent == y.agent && x.since.has_value() == y.since.has_value() &&
           x.ignores_evidence == y.ignores_evidence;
  });
}

}  // namespace

v1::ClockReading Incarnation::ReadingAt(absl::Time now) const {
  v1::ClockReading reading;
  reading.set_incarnation(id);
  reading.set_nanoseconds(absl::ToInt64Nanoseconds(now - began));
  return reading;
}

void WriteEvidenceAge(const EvidenceAge& age, absl::Time now, v1::Report* report) {
  report->set_age_nanoseconds(absl::ToInt64Nanoseconds(now - age.as_of));
  for (const StalePart& part : age.stale) {
    v1::Report::StalePart& written = *report->add_stale_parts();
    written.set_agent(part.agent);
    written.set_ignores_evidence(part.ignores_evidence);
    if (part.since) written.set_age_nanoseconds(absl::ToInt64Nanoseconds(now - *part.since));
  }
}

EvidenceAge ReadEvidenceAge(const v1::Report& report, absl::Time made_at) {
  const auto ago = [&](int64_t age) {
    return made_at - absl::Nanoseconds(std::max<int64_t>(age, 0));
  };
  EvidenceAge age{.as_of = ago(report.age_nanoseconds())};
  for (const v1::Report::StalePart& part : report.stale_parts()) {
    age.stale.push_back({.agent = part.agent(), .ignores_evidence = part.ignores_evidence()});
    if (part.has_age_nanoseconds()) age.stale.back().since = ago(part.age_nanoseconds());
  }
  return age;
}

int64_t LinkState::NeighbourNanoseconds(absl::Time now) const {
  return absl::ToInt64Nanoseconds(absl::Nanoseconds(neighbour_clock_.nanoseconds()) +
                                  (now - neighbour_clock_at_) * (1 - kMaxDrift));
}

void LinkState::NoteClock(const v1::ClockReading& reading, absl::Time now) {
  // A reading that was delayed in transit gives a worse lower bound than the one held.
  if (reading.incarnation() == neighbour_clock_.incarnation() &&
      reading.nanoseconds() < NeighbourNanoseconds(now)) {
    return;
  }
  neighbour_clock_ = reading;
  neighbour_clock_at_ = now;
}

LinkState::Receipt LinkState::Receive(const v1::Report& report, absl::Time now) {
  NoteClock(report.clock(), now);
  if (report.receiver_clock().incarnation() != self_.id) return Receipt::kUnusable;
  const absl::Time made_after =
      std::min(self_.began + absl::Nanoseconds(report.receiver_clock().nanoseconds()), now);
  if (report.clock().incarnation() != incarnation_heard_) {
    if (made_after < heard_at_) return Receipt::kUnusable;
  } else if (report.sequence() <= sequence_heard_ && made_after <= heard_at_) {
    return Receipt::kNothingNew;
  }
  const bool held = age_ && report.version() == held_version_;
  if (!held && !report.has_belief()) return Receipt::kUnusable;

  incarnation_heard_ = report.clock().incarnation();
  sequence_heard_ = report.sequence();
  heard_at_ = now;
  held_version_ = report.version();
  const bool was_silent = std::exchange(silent_since_failure_, false);
  EvidenceAge age = ReadEvidenceAge(report, made_after);
  if (held && !was_silent && SameParts(age.stale, age_->stale)) {
    age_->as_of = std::max(age_->as_of, age.as_of);
    return Receipt::kNothingNew;
  }
  age_ = std::move(age);
  return held ? Receipt::kNewAge : Receipt::kNewBelief;
}

void LinkState::Restore(uint64_t version, EvidenceAge age) {
  held_version_ = version;
  age_ = std::move(age);
}

void LinkState::AddStale(const std::string& neighbour, std::vector<StalePart>& stale) const {
  if (!age_) return stale.push_back({neighbour});
  if (silent_since_failure_) stale.push_back({neighbour, age_->as_of});
  // The entry for a link that is down already gives a time for every agent behind it. Only those
  // that were never heard from, or that ignore evidence, still need an entry of their own.
  std::ranges::copy_if(age_->stale, std::back_inserter(stale), [&](const StalePart& part) {
    return !silent_since_failure_ || !part.since || part.ignores_evidence;
  });
}

bool LinkState::IsNews(const std::shared_ptr<const Belief>& belief, const EvidenceAge& age) const {
  return needs_new_version_ || delivered_version_ != sent_version_ || !SameBelief(sent_, belief) ||
         !SameParts(sent_stale_, age.stale);
}

v1::Report LinkState::MakeReport(const std::shared_ptr<const Belief>& belief, EvidenceAge age,
                                 uint64_t version, absl::Time now) {
  if (std::exchange(needs_new_version_, false) || !SameBelief(sent_, belief)) {
    sent_ = belief;
    sent_version_ = version;
  }
  v1::Report report;
  report.set_sequence(++sequence_);
  report.set_version(sent_version_);
  *report.mutable_clock() = self_.ReadingAt(now);
  WriteEvidenceAge(age, now, &report);
  sent_stale_ = std::move(age.stale);
  // The neighbour cannot use a report without a reading of its own clock, so the belief is left
  // out. Its answer brings a reading, and the report is then sent again.
  if (!contacted()) return report;
  report.mutable_receiver_clock()->set_incarnation(neighbour_clock_.incarnation());
  report.mutable_receiver_clock()->set_nanoseconds(NeighbourNanoseconds(now));
  if (delivered_version_ != sent_version_) WriteBelief(*sent_, report.mutable_belief());
  return report;
}

bool LinkState::MarkDown(absl::Time called_at) {
  missed_reports_ = true;
  return heard_at_ <= called_at && !std::exchange(silent_since_failure_, true);
}

}  // namespace sepset
