#include "agent/sensing/station.h"

#include <absl/algorithm/container.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <utility>

#include "agent/base/dates.h"
#include "agent/base/store.h"
#include "agent/sensing/vector_wire.h"
#include "common/rpc/timestamp.h"

namespace sepset {
namespace {

constexpr absl::Duration kRetryPeriod = absl::Seconds(1);
// Of one message, unless a single vector has more.
constexpr size_t kMaxEntriesSent = 1 << 24;
// Of one link. Writing more would hold up the readings, and neighbours send it again anyway.
constexpr size_t kMaxEntriesSaved = 1 << 22;
constexpr int kRandomEpochBits = 20;
// Readings that have no bearing on the events still change the last bits of a normalised vector.
constexpr double kLogRoundingNoise = 1e-12;

// Divides each case's likelihoods by the largest.
void Normalise(Logs& logs, size_t joint_states) {
  for (size_t first = 0; first < logs.size(); first += joint_states) {
    const std::span row(&logs[first], joint_states);
    const double top = std::ranges::max(row);
    if (std::isinf(top)) continue;
    for (double& log : row) log -= top;
  }
}

// How long the send policy makes a link wait after this message.
absl::Duration PauseAfter(const v1::Sensing& policy, const Message& message) {
  const auto share = [](double amount, double budget) { return budget > 0 ? amount / budget : 0; };
  return absl::Seconds(std::max(share(1, policy.messages_per_second()),
                                share(message.ByteSizeLong(), policy.bytes_per_second())));
}

// By agent, its data among these vectors, or null.
std::vector<const Source*> SourcesIn(const std::vector<Factor>& factors, size_t agents) {
  std::vector<const Source*> sources(agents);
  for (const Factor& factor : factors) {
    for (const Source& source : factor->dataset) sources[source.agent] = &source;
  }
  return sources;
}

}  // namespace

Station::Station(std::shared_ptr<Field> field, EvidenceSource evidence, uint64_t batch,
                 bool explain, std::stop_token stop)
    : field_(std::move(field)),
      evidence_(std::move(evidence)),
      batch_(batch),
      explain_(explain),
      stop_(std::move(stop)),
      entries_(field_->cluster().joint_states() * evidence_()->size() * (explain ? 2 : 1)),
      call_mutexes_(field_->filters().size()),
      sepsets_(field_->agents().size(), field_->self(), field_->filters(), NewEpoch(0)),
      connections_(field_->filters().size()) {}

uint64_t Station::NewEpoch(uint64_t after) const {
  const uint64_t date = std::max<int64_t>(absl::ToUnixMillis(options().clock->Date()), 0);
  return std::max((after >> kRandomEpochBits) + 1, date) << kRandomEpochBits |
         options().random() >> (64 - kRandomEpochBits);
}

bool Station::RaiseEpochIfBehind() {
  const uint64_t known = sepsets_.known_epoch(field_->self());
  if (known <= sepsets_.epoch()) return false;
  sepsets_.BeginEpoch(NewEpoch(known));
  return true;
}

void Station::RetryLink(int link) {
  {
    const MutexLock lock(mutex_);
    sepsets_.ScheduleResend(link);
  }
  NotifyChange();
}

void Station::NotifyChange() const {
  const Neighbourhood& neighbourhood = field_->neighbourhood();
  const AgentOptions& options = neighbourhood.options();
  if (batch_ != 0) return;
  for (int link = 0; link < neighbourhood.size() && options.on_due; ++link) {
    if (Due(link)) options.on_due(neighbourhood.link(link).neighbour());
  }
  if (options.on_change) options.on_change();
}

bool Station::Due(int link) const {
  const MutexLock lock(mutex_);
  return sepsets_.Due(link);
}

absl::StatusOr<Station::Own> Station::CurrentOwn() {
  const MutexLock lock(own_mutex_);
  const absl::Time now = Now();  // First, so that the readings are no older.
  std::shared_ptr<const OwnEvidence> evidence = evidence_();
  uint64_t epoch = 0;
  {
    const MutexLock epoch_lock(mutex_);
    epoch = sepsets_.epoch();
  }
  if (evidence == own_.evidence && own_.vector->dataset[0].version.epoch == epoch) return own_;

  const Source source{
      .agent = field_->self(),
      .holds_back = batch_ == 0 && field_->settings().threshold() > 0,
      .has_scale = options().policy.consent.log_evidence,
      .ignores_evidence = evidence->some_ignored,
      .version = {epoch, ++revision_},
      .unix_nanos = std::max<int64_t>(absl::ToUnixNanos(now + options().clock->DateOffset()), 0),
      .steady_milliseconds = absl::ToUnixMillis(now)};
  EventsVector vector{.dataset = {source}};
  if (explain_ || !evidence->none()) {
    vector.logs = field_->cluster().Likelihoods(*evidence, Semiring::kSum, stop_);
  }
  if (explain_) {
    const Logs best = field_->cluster().Likelihoods(*evidence, Semiring::kMax, stop_);
    vector.logs.insert(vector.logs.end(), best.begin(), best.end());
  }
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(stop_));
  if (!source.has_scale) {
    Normalise(vector.logs, field_->cluster().joint_states());
    if (batch_ == 0 && field_->cluster().Change({}, vector.logs) <= kLogRoundingNoise) {
      vector.logs.clear();
    }
  }
  own_ = {std::move(evidence), std::make_shared<const EventsVector>(std::move(vector))};
  return own_;
}

absl::Status Station::Publish(double threshold) {
  SEPSET_ASSIGN_OR_RETURN(const Own current, CurrentOwn());
  const Factor& own = current.vector;
  Factor last;
  {
    const MutexLock lock(mutex_);
    last = sepsets_.published();
  }
  if (own == last) return absl::OkStatus();
  const Source& source = own->dataset[0];
  if (!source.has_scale) threshold = std::max(threshold, kLogRoundingNoise);
  if (last != nullptr && batch_ == 0 && threshold > 0 &&
      last->dataset[0].version.epoch == source.version.epoch &&
      last->dataset[0].ignores_evidence == source.ignores_evidence &&
      field_->cluster().Change(last->logs, own->logs) <= threshold) {
    return absl::OkStatus();
  }
  const MutexLock lock(mutex_);
  // Another link's thread may have got there first, with a later version.
  const Factor& now = sepsets_.published();
  if (now == nullptr || now->dataset[0].version < own->dataset[0].version) sepsets_.Publish(own);
  return absl::OkStatus();
}

absl::Time Station::Send(int link, absl::Time deadline) {
  if (idle_ && evidence_()->none()) return absl::InfiniteFuture();
  const MutexLock calling(call_mutexes_[link]);
  {
    const MutexLock lock(mutex_);
    const absl::Time next = connections_[link].next_send_at();
    if (Now() < next) return next;
  }
  idle_ = false;
  if (!Publish(field_->settings().threshold()).ok()) return absl::InfiniteFuture();
  Deliver({link}, deadline);
  const MutexLock lock(mutex_);
  return sepsets_.Due(link) ? connections_[link].next_send_at() : absl::InfiniteFuture();
}

absl::Status Station::Flush(const v1::CommunicateRequest& request,
                            v1::CommunicateResponse* response, absl::Time deadline) {
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(stop_));
  idle_ = false;
  const Neighbourhood& neighbourhood = field_->neighbourhood();
  std::vector<int> links;
  std::deque<MutexLock> calling;
  for (int link = 0; link < neighbourhood.size(); ++link) {
    const std::string& neighbour = neighbourhood.link(link).neighbour();
    if (absl::c_linear_search(request.unreachable(), neighbour)) {
      RecordOutcome(link, Unavailable("{} cannot be reached", neighbour));
    } else {
      links.push_back(link);
      calling.emplace_back(call_mutexes_[link]);
    }
  }
  SEPSET_RETURN_IF_ERROR(Publish(/*threshold=*/0));
  Deliver(links, deadline);
  NotifyChange();

  const MutexLock lock(mutex_);
  response->set_messages(messages_);
  for (const int link : links) {
    if (!connections_[link].failure.ok()) {
      response->add_unreachable(neighbourhood.link(link).neighbour());
    } else if (sepsets_.Due(link)) {
      response->set_pending(true);
    }
  }
  return absl::OkStatus();
}

void Station::Deliver(const std::vector<int>& links, absl::Time deadline) {
  const std::vector<absl::Status> compared =
      field_->ComparePriors(links, /*in_use=*/true, deadline);
  std::vector<Exchange<v1::ShareVectorsRequest, v1::ShareVectorsResponse>> exchanges;
  std::vector<VectorMessage> messages;
  for (size_t i = 0; i < links.size(); ++i) {
    if (!compared[i].ok()) {
      RecordOutcome(links[i], compared[i]);
      continue;
    }
    std::optional<VectorMessage> message;
    {
      const MutexLock lock(mutex_);
      message = sepsets_.MakeMessage(links[i], std::max<size_t>(1, kMaxEntriesSent / entries_));
    }
    if (!message) continue;
    auto& exchange = exchanges.emplace_back();
    exchange.link = links[i];
    exchange.request.set_batch(batch_);
    WriteVectorMessage(*field_, *message, Now(), &exchange.request);
    messages.push_back(*std::move(message));
  }

  const absl::Time sent_at = Now();
  field_->neighbourhood().CallAll(exchanges, deadline);
  bool new_epoch = false;
  for (size_t i = 0; i < exchanges.size(); ++i) {
    const auto& [link, request, response, status] = exchanges[i];
    RecordOutcome(link, status);
    if (!status.ok()) continue;
    const absl::Duration pause = PauseAfter(field_->settings(), request);
    const MutexLock lock(mutex_);
    ++messages_;
    connections_[link].pause_until = sent_at + pause;
    if (response.incomplete()) {
      sepsets_.MarkRefused(link);
    } else {
      sepsets_.Acknowledge(link, std::move(messages[i]), response.epoch());
    }
    sepsets_.NoteEpoch(field_->self(), response.known_epoch());
    new_epoch |= RaiseEpochIfBehind();
  }
  if (new_epoch) NotifyChange();
}

void Station::RecordOutcome(int link, const absl::Status& outcome) {
  {
    const MutexLock lock(mutex_);
    Connection& connection = connections_[link];
    connection.retry_at = outcome.ok() ? absl::InfinitePast() : Now() + kRetryPeriod;
    if (!outcome.ok()) sepsets_.ScheduleResend(link);
    sepsets_.SetLinkUp(link, outcome.ok() && connection.heard);
    if (std::exchange(connection.failure, outcome).ok() == outcome.ok()) return;
  }
  NotifyChange();
}

absl::Status Station::Answer(int link, const v1::ShareVectorsRequest& request,
                             v1::ShareVectorsResponse* response) {
  if (!field_->compared(link)) {
    return FailedPrecondition("{} has yet to compare priors with {}",
                              field_->neighbourhood().name(),
                              field_->neighbourhood().link(link).neighbour());
  }
  SEPSET_ASSIGN_OR_RETURN(const VectorMessage message,
                          ReadVectorMessage(*field_, link, entries_, Now(), request));
  idle_ = false;
  {
    const MutexLock lock(mutex_);
    ++messages_;
    Connection& connection = connections_[link];
    connection.retry_at = absl::InfinitePast();
    const VirtualSepsets::Receipt receipt = sepsets_.Receive(link, message);
    RaiseEpochIfBehind();
    response->set_epoch(sepsets_.epoch());
    response->set_known_epoch(sepsets_.known_epoch(field_->filters()[link].neighbour));
    response->set_incomplete(receipt == VirtualSepsets::Receipt::kIncomplete);
    if (receipt == VirtualSepsets::Receipt::kTaken) {
      connection.heard = true;
      connection.heard_at = Now();
      sepsets_.SetLinkUp(link, connection.failure.ok());
    }
  }
  NotifyChange();
  return absl::OkStatus();
}

std::vector<v1::Stale> Station::StaleAmong(const std::vector<Factor>& cover) const {
  const size_t agents = field_->agents().size();
  const std::vector<const Source*> sources = SourcesIn(cover, agents);
  std::map<int, std::optional<absl::Time>> since;
  for (const LinkFilter& filter : field_->filters()) {
    for (int agent = 0; agent < agents; ++agent) {
      if (filter.takes[agent] && sources[agent] == nullptr) since[agent] = std::nullopt;
    }
  }
  for (const StaleSource& source : sepsets_.StaleSources()) {
    since[source.agent] = sources[source.agent]->made_at();
  }
  std::vector<v1::Stale> stale;
  for (const auto& [agent, time] : since) {
    stale.emplace_back().set_agent(std::string(field_->agents()[agent]));
    if (time) *stale.back().mutable_since() = DateOf(*options().clock, *time);
  }
  for (const Source* source : sources) {
    if (source == nullptr || !source->ignores_evidence) continue;
    v1::Stale& part = stale.emplace_back();
    part.set_agent(std::string(field_->agents()[source->agent]));
    part.set_ignores_evidence(true);
    *part.mutable_since() = DateOf(*options().clock, source->made_at());
  }
  return stale;
}

std::vector<v1::Stale> Station::Stale() const {
  const MutexLock lock(mutex_);
  return StaleAmong(sepsets_.Cover());
}

absl::StatusOr<Station::Snapshot> Station::TakeSnapshot() {
  SEPSET_ASSIGN_OR_RETURN(Own own, CurrentOwn());
  Snapshot snapshot{.evidence = std::move(own.evidence), .own = std::move(own.vector)};
  {
    const MutexLock lock(mutex_);
    snapshot.others = sepsets_.Cover();
    snapshot.stale = StaleAmong(snapshot.others);
    snapshot.exact = snapshot.stale.empty() && !sepsets_.Behind();
  }
  std::vector<const Source*> sources = SourcesIn(snapshot.others, field_->agents().size());
  sources[field_->self()] = snapshot.own->dataset.data();
  for (const Source* source : sources) {
    if (source == snapshot.own->dataset.data()) continue;
    snapshot.exact &= source != nullptr && !source->holds_back;
    snapshot.has_scale &= source == nullptr || source->has_scale;
  }
  snapshot.sources = std::move(sources);
  return snapshot;
}

std::optional<absl::Time> Station::communicated_at() const {
  const MutexLock lock(mutex_);
  const std::vector<Factor> cover = sepsets_.Cover();
  std::optional<absl::Time> oldest;
  for (const Factor& factor : cover) {
    for (const Source& source : factor->dataset) {
      oldest = std::min(oldest.value_or(absl::InfiniteFuture()), source.made_at());
    }
  }
  return std::ranges::all_of(StaleAmong(cover), &v1::Stale::has_since) ? oldest : std::nullopt;
}

absl::Status Station::Maintain() {
  Store* const store = options().store;
  absl::Status status;
  for (int link = 0; link < field_->neighbourhood().size() && store != nullptr; ++link) {
    status.Update(Save(link, *store));
  }
  const MutexLock lock(mutex_);
  for (const Connection& connection : connections_) status.Update(connection.failure);
  return status;
}

absl::Status Station::Save(int link, Store& store) {
  v1::StoredBelief stored;
  std::vector<Factor> held;
  absl::Time heard_at;
  {
    const MutexLock lock(mutex_);
    const Connection& connection = connections_[link];
    held = sepsets_.HeldFrom(link);
    if (!connection.heard || held == connection.saved) return absl::OkStatus();
    heard_at = *connection.heard_at;
  }
  WriteHeardAt(*options().clock, heard_at, &stored);
  stored.set_compilation(field_->neighbourhood().compilation());
  stored.set_neighbour(field_->neighbourhood().link(link).neighbour());
  for (const Factor& one : held) {
    if (held.size() * entries_ > kMaxEntriesSaved) break;
    *stored.add_vectors() = WriteVector({one->dataset, {one}}, heard_at);
  }
  SEPSET_RETURN_IF_ERROR(store.SaveBelief(stored));
  const MutexLock lock(mutex_);
  connections_[link].saved = std::move(held);
  return absl::OkStatus();
}

void Station::Restore(std::span<const v1::StoredBelief> stored) {
  const Neighbourhood& neighbourhood = field_->neighbourhood();
  const AgentSet nobody(field_->agents().size());
  const MutexLock lock(mutex_);
  for (const v1::StoredBelief& record : stored) {
    const int link = neighbourhood.LinkTo(record.neighbour());
    if (link == kNoLink || record.compilation() != neighbourhood.compilation()) continue;
    // Of epoch 0, so that any real message replaces it.
    VectorMessage message{.stamp = {0, 1}, .without = nobody, .apart = nobody};
    const absl::Time heard_at = ReadHeardAt(*options().clock, record);
    for (v1::EventsVector saved : record.vectors()) {
      CompleteStoredDataset(FromTimestamp(record.heard_at()), saved.mutable_dataset());
      // A damaged vector is skipped, and answers then say that its data is missing.
      absl::StatusOr<VectorMessage::Vector> vector =
          ReadVector(*field_, link, entries_, heard_at, saved);
      if (vector.ok()) message.vectors.push_back(*std::move(vector));
    }
    sepsets_.Receive(link, message);
    connections_[link].heard_at = heard_at;
  }
}

}  // namespace sepset
