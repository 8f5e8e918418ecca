#include "agent/inference/situation.h"

#include <absl/algorithm/container.h>

#include <algorithm>
#include <utility>

#include "agent/inference/belief_wire.h"
#include "agent/store.h"
#include "common/rpc/timestamp.h"

namespace sepset {
namespace {

// Sequence numbers hold the incarnation above this many bits of counter. A counter that overflows
// does no harm, since incarnations keep pace with the clock.
constexpr int kCounterBits = 22;

bool SameParts(const v1::Report& report, const std::vector<v1::Stale>& stale) {
  return absl::c_equal(report.stale(), stale, [](const v1::Stale& a, const v1::Stale& b) {
    return a.agent() == b.agent() && FromTimestamp(a.since()) == FromTimestamp(b.since());
  });
}

}  // namespace

Situation::Situation(std::shared_ptr<const Subnet> subnet, EvidenceSource evidence,
                     uint64_t incarnation)
    : subnet_(std::move(subnet)),
      evidence_(std::move(evidence)),
      session_(subnet_->engine()->NewSession()),
      beliefs_(subnet_->neighbourhood().size()),
      inboxes_(beliefs_.size()),
      outboxes_(beliefs_.size(), {.sequence = incarnation << kCounterBits}) {}

Situation::Situation(std::shared_ptr<const Subnet> subnet, uint64_t batch, Cases cases,
                     std::vector<VariableId> queried)
    : subnet_(std::move(subnet)),
      batch_(batch),
      evidence_([fixed = std::make_shared<const Cases>(std::move(cases))] { return fixed; }),
      case_count_(evidence_()->size()),
      queried_(std::move(queried)),
      beliefs_(subnet_->neighbourhood().size()),
      inboxes_(beliefs_.size()),
      outboxes_(beliefs_.size()) {}

v1::Scope Situation::scope() const {
  v1::Scope scope;
  scope.set_compilation(subnet_->neighbourhood().compilation());
  scope.set_batch(batch_);
  return scope;
}

Answer Situation::Evaluate(Question question) {
  const std::shared_ptr<const Cases> cases = evidence_();
  question.cases = cases.get();
  question.incoming = beliefs_;
  if (live()) return session_->Evaluate(question);

  const bool complete = !batch_answer_ && !absl::c_linear_search(beliefs_, nullptr);
  if (!complete || question.log_probability) return subnet_->engine()->Evaluate(question);
  question.variables = queried_;
  question.log_probability = true;
  batch_answer_ = subnet_->engine()->Evaluate(question);
  return {.outgoing = std::move(batch_answer_->outgoing)};
}

std::vector<std::optional<v1::Report>> Situation::Tell(const std::vector<int>& links,
                                                       bool only_changes) {
  std::vector<std::optional<v1::Report>> reports(links.size());
  if (links.empty()) return reports;
  const std::lock_guard lock(mutex_);
  const Answer answer = Evaluate({.outgoing = links});

  // Few links are stale, so listing them once keeps an agent with many links linear.
  std::vector<std::pair<int, std::vector<v1::Stale>>> stale_links;
  for (int link = 0; link < inboxes_.size(); ++link) {
    std::vector<v1::Stale> stale;
    AddStale(link, stale);
    if (!stale.empty()) stale_links.emplace_back(link, std::move(stale));
  }

  for (size_t i = 0; i < links.size(); ++i) {
    Outbox& outbox = outboxes_[links[i]];
    const std::shared_ptr<const Belief>& belief = answer.outgoing[i];
    v1::Report report;
    std::vector<std::string> stale_agents;
    for (const auto& [link, stale] : stale_links) {
      if (link == links[i]) continue;
      report.mutable_stale()->Add(stale.begin(), stale.end());
      for (const v1::Stale& part : stale) stale_agents.push_back(part.agent());
    }
    const bool same = outbox.belief == belief || (outbox.belief && *outbox.belief == *belief);
    const bool delivered = same && outbox.version_delivered == outbox.version;
    if (only_changes && delivered && stale_agents == outbox.stale_told) continue;

    report.set_sequence(++outbox.sequence);
    if (!same) outbox.version = outbox.sequence;
    report.set_version(outbox.version);
    if (!delivered) WriteBelief(*belief, report.mutable_belief());
    if (live()) outbox.belief = belief;
    outbox.stale_told = std::move(stale_agents);
    reports[i] = std::move(report);
  }
  return reports;
}

v1::Report Situation::Reply(int link, uint64_t held_version) {
  {
    const std::lock_guard lock(mutex_);
    outboxes_[link].version_delivered = held_version;
  }
  return *std::move(Tell({link}, /*only_changes=*/false)[0]);
}

absl::Status Situation::Hear(int link, const v1::Report& report) {
  std::shared_ptr<const Belief> belief;
  if (report.has_belief()) {
    SEPSET_ASSIGN_OR_RETURN(belief, ReadBelief(*subnet_, link, case_count_, report.belief()));
  }
  const AgentOptions& options = subnet_->neighbourhood().options();
  bool changed = false;
  {
    const std::lock_guard lock(mutex_);
    Inbox& inbox = inboxes_[link];
    const bool held = beliefs_[link] != nullptr && report.version() == inbox.version;
    if (report.sequence() <= inbox.sequence || (!held && belief == nullptr)) {
      return absl::OkStatus();
    }
    changed = !held || inbox.lost || !SameParts(report, inbox.stale);
    if (!held) {
      beliefs_[link] = std::move(belief);
      ++beliefs_changed_;
      batch_answer_.reset();
    }
    inbox = {.sequence = report.sequence(),
             .version = report.version(),
             .stale = {report.stale().begin(), report.stale().end()},
             .heard_at = options.clock(),
             .unsaved = inbox.unsaved || !held};
  }
  if (changed && live() && options.on_change) options.on_change();
  return absl::OkStatus();
}

void Situation::Lose(int link, absl::Time called_at) {
  {
    const std::lock_guard lock(mutex_);
    outboxes_[link].lost = true;
    Inbox& inbox = inboxes_[link];
    if (inbox.heard_at > called_at || std::exchange(inbox.lost, true)) return;
  }
  const AgentOptions& options = subnet_->neighbourhood().options();
  if (live() && options.on_change) options.on_change();
}

void Situation::Regain(int link, uint64_t held_version) {
  const std::lock_guard lock(mutex_);
  outboxes_[link].version_delivered = held_version;
  outboxes_[link].lost = false;
}

std::vector<int> Situation::LostLinks() const {
  const std::lock_guard lock(mutex_);
  std::vector<int> links;
  for (int link = 0; link < inboxes_.size(); ++link) {
    if (inboxes_[link].lost || outboxes_[link].lost) links.push_back(link);
  }
  return links;
}

uint64_t Situation::held_version(int link) const {
  const std::lock_guard lock(mutex_);
  return inboxes_[link].version;
}

void Situation::AddStale(int link, std::vector<v1::Stale>& stale) const {
  const Inbox& inbox = inboxes_[link];
  if (inbox.heard_at && !inbox.lost) {
    stale.insert(stale.end(), inbox.stale.begin(), inbox.stale.end());
    return;
  }
  // The whole side is stale, and as old as the oldest part of its last report.
  v1::Stale& side = stale.emplace_back();
  side.set_agent(subnet_->neighbourhood().link(link).neighbour());
  if (!inbox.heard_at) return;
  absl::Time since = *inbox.heard_at;
  for (const v1::Stale& part : inbox.stale) {
    if (!part.has_since()) return;
    since = std::min(since, FromTimestamp(part.since()));
  }
  *side.mutable_since() = ToTimestamp(since);
}

Freshness Situation::CurrentFreshness() const {
  Freshness freshness{.beliefs_changed = beliefs_changed_};
  for (int link = 0; link < inboxes_.size(); ++link) {
    AddStale(link, freshness.stale);
    // An unset time sorts first.
    const std::optional<absl::Time>& heard_at = inboxes_[link].heard_at;
    if (link == 0 || heard_at < freshness.communicated_at) freshness.communicated_at = heard_at;
  }
  return freshness;
}

Freshness Situation::freshness() const {
  const std::lock_guard lock(mutex_);
  return CurrentFreshness();
}

Situation::Knowledge Situation::knowledge() const {
  const std::lock_guard lock(mutex_);
  return {evidence_(), beliefs_, CurrentFreshness()};
}

Situation::Conclusion Situation::Conclude(std::span<const VariableId> variables) {
  const std::lock_guard lock(mutex_);
  if (batch_answer_ && absl::c_equal(variables, queried_)) {
    return {*std::exchange(batch_answer_, std::nullopt), CurrentFreshness()};
  }
  return {Evaluate({.variables = variables, .log_probability = true}), CurrentFreshness()};
}

int64_t Situation::tables_computed() const {
  const std::lock_guard lock(mutex_);
  return session_->steps_run();
}

std::optional<v1::StoredBelief> Situation::TakeUnsaved(int link) {
  const std::lock_guard lock(mutex_);
  Inbox& inbox = inboxes_[link];
  if (!std::exchange(inbox.unsaved, false)) return std::nullopt;
  v1::StoredBelief stored;
  stored.set_compilation(subnet_->neighbourhood().compilation());
  stored.set_neighbour(subnet_->neighbourhood().link(link).neighbour());
  *stored.mutable_heard_at() = ToTimestamp(*inbox.heard_at);
  v1::Report& report = *stored.mutable_report();
  report.set_sequence(inbox.sequence);
  report.set_version(inbox.version);
  report.mutable_stale()->Add(inbox.stale.begin(), inbox.stale.end());
  WriteBelief(*beliefs_[link], report.mutable_belief());
  return stored;
}

absl::Status Situation::SaveBeliefs(Store& store) {
  const std::lock_guard save_lock(save_mutex_);
  for (int link = 0; link < subnet_->neighbourhood().size(); ++link) {
    const std::optional<v1::StoredBelief> belief = TakeUnsaved(link);
    absl::Status status = belief ? store.SaveBelief(*belief) : absl::OkStatus();
    if (status.ok()) continue;
    const std::lock_guard lock(mutex_);
    inboxes_[link].unsaved = true;
    return status;
  }
  return absl::OkStatus();
}

void Situation::Restore(std::span<const v1::StoredBelief> beliefs) {
  const Neighbourhood& neighbourhood = subnet_->neighbourhood();
  const std::lock_guard lock(mutex_);
  for (const v1::StoredBelief& stored : beliefs) {
    const int link = neighbourhood.LinkTo(stored.neighbour());
    if (link == kNoLink || stored.compilation() != neighbourhood.compilation()) continue;
    const v1::Report& report = stored.report();
    // One that is damaged is as good as never heard, and answers say so.
    const auto belief = ReadBelief(*subnet_, link, case_count_, report.belief());
    if (!belief.ok()) continue;
    beliefs_[link] = *belief;
    inboxes_[link] = {.sequence = report.sequence(),
                      .version = report.version(),
                      .stale = {report.stale().begin(), report.stale().end()},
                      .heard_at = FromTimestamp(stored.heard_at())};
  }
  for (Inbox& inbox : inboxes_) inbox.lost = true;
}

}  // namespace sepset
