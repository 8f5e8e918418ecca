#include "agent/inference/belief_state.h"

#include <absl/algorithm/container.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "agent/base/dates.h"
#include "agent/base/store.h"
#include "agent/inference/belief_wire.h"
#include "common/rpc/timestamp.h"

namespace sepset {
namespace {

Basis StoredBasis(const Clock& clock, const v1::StoredBelief& stored) {
  Basis basis = ReadBasis(stored.report(), ReadHeardAt(clock, stored));
  // Release 0.1 stored the stale parts with dates.
  for (const v1::Stale& part : stored.report().stale()) {
    if (part.has_since()) {
      basis.as_of = std::min(basis.as_of, FromTimestamp(part.since()) - clock.DateOffset());
    } else {
      basis.stale.push_back({part.agent()});
    }
  }
  return basis;
}

}  // namespace

BeliefState::BeliefState(std::shared_ptr<const Subnet> subnet, uint64_t batch,
                         EvidenceSource evidence, std::vector<VariableId> queried)
    : subnet_(std::move(subnet)),
      batch_(batch),
      evidence_(std::move(evidence)),
      case_count_(evidence_()->size()),
      queried_(std::move(queried)),
      incarnation_{options().random() | 1, Now()},
      session_(live() ? subnet_->engine()->NewSession() : nullptr),
      beliefs_(subnet_->neighbourhood().size()),
      links_(beliefs_.size(), LinkState(incarnation_)),
      unsaved_(beliefs_.size()) {
  Release();
}

BeliefState::BeliefState(std::shared_ptr<const Subnet> subnet, EvidenceSource evidence)
    : BeliefState(std::move(subnet), /*batch=*/0, std::move(evidence), {}) {}

BeliefState::BeliefState(std::shared_ptr<const Subnet> subnet, uint64_t batch, Cases cases,
                         std::vector<VariableId> queried)
    : BeliefState(std::move(subnet), batch, FixedEvidence(std::move(cases)), std::move(queried)) {}

v1::Scope BeliefState::scope() const {
  v1::Scope scope;
  scope.set_compilation(subnet_->neighbourhood().compilation());
  scope.set_batch(batch_);
  return scope;
}

void BeliefState::NotifyChange() const {
  if (live() && options().on_change) options().on_change();
}

Answer BeliefState::Evaluate(const Cases& cases, Question question) {
  question.cases = &cases;
  question.incoming = beliefs_;
  question.normalise = !subnet_->sends_scale();
  if (live()) return session_->Evaluate(question);

  const bool complete = !batch_answer_ && !absl::c_linear_search(beliefs_, nullptr);
  if (!complete || question.log_probability) return subnet_->engine()->Evaluate(question);
  question.variables = queried_;
  question.log_probability = true;
  batch_answer_ = subnet_->engine()->Evaluate(question);
  return {.outgoing = std::move(batch_answer_->outgoing)};
}

void BeliefState::Release() {
  released_at_ = Now();  // First, so that the evidence is no older.
  released_ = evidence_();
  if (explained_ != nullptr && explained_ != released_) {
    explained_ = nullptr;
    NoteInputChanged(kNoLink);
  }
}

void BeliefState::NoteInputChanged(int source) {
  for (int link = 0; link < links_.size(); ++link) {
    if (link != source) links_[link].NoteInputChanged();
  }
}

void BeliefState::NoteExplanation(std::shared_ptr<const Cases> evidence, int64_t beliefs_changed) {
  const std::lock_guard lock(mutex_);
  for (LinkState& link : links_) link.NoteExplanation();
  if (beliefs_changed != beliefs_changed_ || (explained_ != nullptr && explained_ != evidence)) {
    NoteInputChanged(kNoLink);
  }
  explained_ = std::move(evidence);
}

void BeliefState::ScheduleRelay() {
  {
    const std::lock_guard lock(mutex_);
    relay_due_ = true;
  }
  NotifyChange();
}

void BeliefState::ReleaseEvidence() {
  const std::lock_guard lock(mutex_);
  Release();
}

// Each link's basis leaves out its own side. Finding the two oldest sides and the few stale ones
// first keeps an agent with many links linear.
std::vector<Basis> BeliefState::BasesFor(const std::vector<int>& links) const {
  const Neighbourhood& neighbourhood = subnet_->neighbourhood();
  int oldest_link = kNoLink;
  absl::Time oldest = released_at_;
  absl::Time second_oldest = released_at_;
  std::vector<StalePart> stale;
  if (released_->some_ignored) stale.push_back({neighbourhood.name(), incarnation_.began, true});
  std::vector<int> link_of_part(stale.size(), kNoLink);
  for (int link = 0; link < links_.size(); ++link) {
    links_[link].AddStale(neighbourhood.link(link).neighbour(), stale);
    link_of_part.resize(stale.size(), link);
    if (!links_[link].basis()) continue;
    absl::Time as_of = links_[link].basis()->as_of;
    if (as_of < oldest) {
      std::swap(as_of, oldest);
      oldest_link = link;
    }
    second_oldest = std::min(second_oldest, as_of);
  }

  std::vector<Basis> bases;
  bases.reserve(links.size());
  for (const int link : links) {
    Basis& basis = bases.emplace_back(Basis{link == oldest_link ? second_oldest : oldest});
    for (size_t part = 0; part < stale.size(); ++part) {
      if (link_of_part[part] != link) basis.stale.push_back(stale[part]);
    }
  }
  return bases;
}

std::vector<std::optional<v1::Report>> BeliefState::Compose(const std::vector<int>& links,
                                                            bool only_changes) {
  if (options().live) Release();
  const Answer answer = Evaluate(*released_, {.outgoing = links});
  std::vector<Basis> bases = BasesFor(links);
  const uint64_t version = options().random() | 1;
  const absl::Time now = Now();
  std::vector<std::optional<v1::Report>> reports(links.size());
  for (size_t i = 0; i < links.size(); ++i) {
    LinkState& link = links_[links[i]];
    if (only_changes && !link.IsNews(answer.outgoing[i], bases[i])) continue;
    reports[i] = link.Compose(answer.outgoing[i], std::move(bases[i]), version, now);
    if (!live()) link.ForgetSent();
  }
  return reports;
}

std::vector<std::optional<v1::Report>> BeliefState::MakeMessages(const std::vector<int>& links,
                                                                 bool only_changes) {
  if (links.empty()) return {};
  const std::lock_guard lock(mutex_);
  return Compose(links, only_changes);
}

v1::Report BeliefState::Reply(int link, uint64_t held_version) {
  const std::lock_guard lock(mutex_);
  links_[link].NoteDelivered(held_version);
  return *std::move(Compose({link}, /*only_changes=*/false)[0]);
}

absl::StatusOr<bool> BeliefState::Hear(int link, const v1::Report& report, bool relay) {
  std::shared_ptr<const Belief> belief;
  if (report.has_belief()) {
    SEPSET_ASSIGN_OR_RETURN(belief, ReadBelief(*subnet_, link, case_count_, report.belief()));
  }
  {
    using enum LinkState::Receipt;
    const std::lock_guard lock(mutex_);
    const LinkState::Receipt receipt = links_[link].Receive(report, Now());
    if (receipt == kNothingNew || receipt == kUnusable) return receipt == kNothingNew;
    if (receipt == kNewBelief) {
      beliefs_[link] = std::move(belief);
      ++beliefs_changed_;
      if (explained_ != nullptr) NoteInputChanged(link);
      batch_answer_.reset();
    }
    unsaved_[link] = true;
    relay_due_ |= relay;
  }
  NotifyChange();
  return true;
}

void BeliefState::NoteClock(int link, const v1::ClockReading& reading) {
  const std::lock_guard lock(mutex_);
  links_[link].NoteClock(reading, Now());
}

uint64_t BeliefState::held_version(int link) const {
  const std::lock_guard lock(mutex_);
  return links_[link].held_version();
}

void BeliefState::Lose(int link, absl::Time called_at) {
  if (const std::lock_guard lock(mutex_); !links_[link].MarkLost(called_at)) return;
  NotifyChange();
}

void BeliefState::Regain(int link, uint64_t held_version) {
  const std::lock_guard lock(mutex_);
  links_[link].NoteDelivered(held_version);
  links_[link].set_missed_reports(false);
}

void BeliefState::Retry(int link) {
  const std::lock_guard lock(mutex_);
  links_[link].set_missed_reports(true);
}

void BeliefState::ExpectContactBy(absl::Time time) {
  const std::lock_guard lock(mutex_);
  contact_due_ = time;
}

std::vector<int> BeliefState::LostLinks() const {
  const std::lock_guard lock(mutex_);
  const bool overdue = collects_under_way_ == 0 && Now() >= contact_due_;
  std::vector<int> links;
  for (int link = 0; link < links_.size(); ++link) {
    if (links_[link].lost() || (overdue && !links_[link].contacted())) links.push_back(link);
  }
  return links;
}

bool BeliefState::BeginCollect(bool rejoining) {
  const std::lock_guard lock(mutex_);
  if (rejoining && collects_under_way_ > 0) {
    relay_after_collect_ = true;
    return false;
  }
  ++collects_under_way_;
  return true;
}

void BeliefState::EndCollect() {
  {
    const std::lock_guard lock(mutex_);
    if (--collects_under_way_ > 0 || !std::exchange(relay_after_collect_, false)) return;
    relay_due_ = true;
  }
  NotifyChange();
}

bool BeliefState::TakeRelayDue() {
  const std::lock_guard lock(mutex_);
  return std::exchange(relay_due_, false);
}

Freshness BeliefState::CurrentFreshness() const {
  Freshness freshness{.beliefs_changed = beliefs_changed_};
  std::vector<StalePart> stale;
  std::optional<absl::Time> as_of;
  for (int link = 0; link < links_.size(); ++link) {
    links_[link].AddStale(subnet_->neighbourhood().link(link).neighbour(), stale);
    const std::optional<Basis>& basis = links_[link].basis();
    const std::optional<absl::Time> side = basis ? std::optional(basis->as_of) : std::nullopt;
    if (link == 0 || side < as_of) as_of = side;  // An unset time sorts first.
    freshness.has_scale &= beliefs_[link] == nullptr || !beliefs_[link]->normalised;
  }
  const Clock& clock = *options().clock;
  if (as_of) freshness.communicated_at = DateOf(clock, *as_of);
  for (StalePart& part : stale) {
    v1::Stale& dated = freshness.stale.emplace_back();
    dated.set_agent(std::move(part.agent));
    dated.set_ignores_evidence(part.ignores_evidence);
    if (part.since) *dated.mutable_since() = DateOf(clock, *part.since);
  }
  return freshness;
}

Freshness BeliefState::freshness() const {
  const std::lock_guard lock(mutex_);
  return CurrentFreshness();
}

BeliefState::Knowledge BeliefState::knowledge() const {
  const std::lock_guard lock(mutex_);
  return {evidence_(), beliefs_, CurrentFreshness()};
}

BeliefState::Conclusion BeliefState::Conclude(std::span<const VariableId> variables) {
  const std::lock_guard lock(mutex_);
  if (batch_answer_ && absl::c_equal(variables, queried_)) {
    return {*std::exchange(batch_answer_, std::nullopt), CurrentFreshness()};
  }
  return {Evaluate(*evidence_(), {.variables = variables, .log_probability = true}),
          CurrentFreshness()};
}

bool BeliefState::Impossible() {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const OwnEvidence> evidence = evidence_();
  // An agent that only answers batches then never needs the session's tables.
  if (evidence->none() && absl::c_count(beliefs_, nullptr) == beliefs_.size()) return false;
  return std::isinf(Evaluate(*evidence, {.log_probability = true}).log_probabilities[0]);
}

bool BeliefState::Impossible(const Cases& evidence,
                             std::span<const std::shared_ptr<const Belief>> beliefs) {
  const std::lock_guard lock(mutex_);
  const Answer answer =
      session_->Evaluate({.cases = &evidence, .incoming = beliefs, .log_probability = true});
  return std::isinf(answer.log_probabilities[0]);
}

int64_t BeliefState::tables_computed() const {
  const std::lock_guard lock(mutex_);
  return session_->steps_run();
}

std::optional<v1::StoredBelief> BeliefState::TakeUnsaved(int link) {
  const std::lock_guard lock(mutex_);
  if (!unsaved_[link]) return std::nullopt;
  unsaved_[link] = false;
  const Basis& basis = *links_[link].basis();
  v1::StoredBelief stored;
  stored.set_compilation(subnet_->neighbourhood().compilation());
  stored.set_neighbour(subnet_->neighbourhood().link(link).neighbour());
  WriteHeardAt(*options().clock, basis.as_of, &stored);
  v1::Report& report = *stored.mutable_report();
  report.set_version(links_[link].held_version());
  WriteBasis(basis, basis.as_of, &report);
  WriteBelief(*beliefs_[link], report.mutable_belief());
  return stored;
}

absl::Status BeliefState::SaveBeliefs(Store& store) {
  const std::lock_guard save_lock(save_mutex_);
  for (int link = 0; link < subnet_->neighbourhood().size(); ++link) {
    const std::optional<v1::StoredBelief> belief = TakeUnsaved(link);
    absl::Status status = belief ? store.SaveBelief(*belief) : absl::OkStatus();
    if (status.ok()) continue;
    const std::lock_guard lock(mutex_);
    unsaved_[link] = true;
    return status;
  }
  return absl::OkStatus();
}

void BeliefState::Restore(std::span<const v1::StoredBelief> beliefs) {
  const Neighbourhood& neighbourhood = subnet_->neighbourhood();
  const std::lock_guard lock(mutex_);
  for (const v1::StoredBelief& stored : beliefs) {
    const int link = neighbourhood.LinkTo(stored.neighbour());
    if (link == kNoLink || stored.compilation() != neighbourhood.compilation()) continue;
    // One that is damaged is as good as never heard, and answers say so.
    const auto belief = ReadBelief(*subnet_, link, case_count_, stored.report().belief());
    if (!belief.ok()) continue;
    beliefs_[link] = *belief;
    links_[link].Restore(stored.report().version(), StoredBasis(*options().clock, stored));
  }
  for (LinkState& link : links_) link.MarkLost(absl::InfiniteFuture());
}

}  // namespace sepset
