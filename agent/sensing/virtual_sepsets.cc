#include "agent/sensing/virtual_sepsets.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace sepset {
namespace {

using std::ranges::all_of;
using std::ranges::any_of;
using std::ranges::none_of;

// Raises each agent's entry to its version in the dataset.
void Raise(std::vector<DataVersion>& versions, const Dataset& dataset) {
  for (const Source& source : dataset) {
    versions[source.agent] = std::max(versions[source.agent], source.version);
  }
}

std::vector<DataVersion> VersionsIn(const Dataset& dataset, int agents) {
  std::vector<DataVersion> versions(agents);
  Raise(versions, dataset);
  return versions;
}

auto In(const AgentSet& agents) {
  return [&agents](const Source& source) -> bool { return agents[source.agent]; };
}

bool HasVector(const std::optional<VectorMessage>& message, const Dataset& dataset) {
  return message &&
         std::ranges::count(message->vectors, dataset, &VectorMessage::Vector::dataset) > 0;
}

}  // namespace

VirtualSepsets::VirtualSepsets(int agents, int self, const std::vector<LinkFilter>& filters,
                               uint64_t epoch)
    : agents_(agents),
      self_(self),
      epoch_(epoch),
      newest_(agents),
      singles_(agents),
      apart_(agents) {
  ends_.reserve(filters.size());
  for (const LinkFilter& filter : filters) {
    ends_.push_back({.filter = filter,
                     .known = std::vector<DataVersion>(agents),
                     .without = AgentSet(agents),
                     .apart = AgentSet(agents)});
  }
}

void VirtualSepsets::BeginEpoch(uint64_t epoch) {
  epoch_ = epoch;
  for (End& end : ends_) end.acknowledged.reset();
}

void VirtualSepsets::NoteEpoch(int agent, uint64_t epoch) { NoteVersion(agent, {epoch, 0}); }

void VirtualSepsets::NoteVersion(int agent, DataVersion version) {
  if (version <= newest_[agent] || version.epoch >= kGarbledEpoch) return;
  newest_[agent] = version;
  ++changes_;
}

void VirtualSepsets::Publish(Factor own) {
  own_ = std::move(own);
  ++changes_;
}

VirtualSepsets::Receipt VirtualSepsets::Receive(int link, const VectorMessage& message) {
  End& end = ends_[link];
  for (const auto& [agent, epoch] : message.known_epochs) NoteEpoch(agent, epoch);
  NoteEpoch(end.filter.neighbour, message.stamp.epoch);
  if (message.stamp <= end.stamp) return Receipt::kLate;

  std::vector<Factor> singles;
  std::vector<Factor> products;
  for (const auto& [dataset, factors] : message.vectors) {
    Factor factor = factors.empty() ? nullptr : factors.front();
    if (dataset.size() == 1) {
      const Factor& held = singles_[dataset[0].agent].factor;
      if (held != nullptr && held->dataset[0].version >= dataset[0].version) {
        // The neighbour's own data came by another link first. Record it as coming by this one.
        if (dataset[0].agent == end.filter.neighbour) singles.push_back(held);
        continue;
      }
    }
    for (const Factor& held : end.products) {
      if (held->dataset == dataset) factor = held;
    }
    if (factor == nullptr) return Receipt::kIncomplete;
    (dataset.size() == 1 ? singles : products).push_back(std::move(factor));
  }

  for (const Factor& single : singles) singles_[single->dataset[0].agent] = {single, link};
  end.products = std::move(products);
  end.stamp = message.stamp;
  end.known = VersionsIn(message.offered, agents_);
  for (const VectorMessage::Vector& vector : message.vectors) Raise(end.known, vector.dataset);
  for (int agent = 0; agent < agents_; ++agent) NoteVersion(agent, end.known[agent]);
  end.without = message.without;
  end.apart = message.apart;
  end.stale = message.stale;
  if (message.stamp.epoch > end.acknowledged_epoch) end.acknowledged.reset();
  SetApart();
  cover_.reset();
  ++changes_;
  return Receipt::kTaken;
}

void VirtualSepsets::SetApart() {
  AgentSet seen(agents_);
  for (int link = 0; link < ends_.size(); ++link) {
    for (const Factor& product : ends_[link].products) {
      for (const Source& source : product->dataset) {
        // A vector of one source that came earlier over the same link does not count as an overlap,
        // since the product replaces it.
        const Held& single = singles_[source.agent];
        const bool rival =
            single.factor != nullptr &&
            (single.link != link || single.factor->dataset[0].version > source.version);
        if (rival || seen[source.agent]) apart_[source.agent] = true;
        seen[source.agent] = true;
      }
      for (const End& onward : ends_) {
        const auto wanted = [&](const Source& source) { return onward.Wants(source); };
        if (&onward == &ends_[link] || none_of(product->dataset, wanted)) continue;
        for (const Source& source : product->dataset) {
          if (!wanted(source) || onward.apart[source.agent]) apart_[source.agent] = true;
        }
      }
    }
  }
}

bool VirtualSepsets::AwaitsParts(const Dataset& dataset) const {
  return dataset.size() > 1 && any_of(dataset, In(apart_));
}

const std::vector<VirtualSepsets::Held>& VirtualSepsets::cover() const {
  if (!cover_) cover_ = ChooseCover();
  return *cover_;
}

// Greedily takes vectors that do not overlap. It prefers those with no outdated source, then those
// that are not about to be resent in parts, then those with the most sources.
std::vector<VirtualSepsets::Held> VirtualSepsets::ChooseCover() const {
  std::vector<Held> held;
  for (int link = 0; link < ends_.size(); ++link) {
    for (const Factor& product : ends_[link].products) held.push_back({product, link});
  }
  std::ranges::copy_if(singles_, std::back_inserter(held),
                       [](const Held& single) { return single.factor != nullptr; });
  std::vector<DataVersion> newest(agents_);
  for (const Held& candidate : held) Raise(newest, candidate.factor->dataset);
  const auto outdated = [&](const Source& source) { return source.version < newest[source.agent]; };
  std::ranges::stable_sort(held, {}, [&](const Held& candidate) {
    const Dataset& dataset = candidate.factor->dataset;
    return std::tuple(any_of(dataset, outdated), AwaitsParts(dataset), -std::ssize(dataset));
  });

  std::vector<Held> chosen;
  AgentSet covered(agents_);
  for (Held& candidate : held) {
    if (any_of(candidate.factor->dataset, In(covered))) continue;
    for (const Source& source : candidate.factor->dataset) covered[source.agent] = true;
    chosen.push_back(std::move(candidate));
  }
  return chosen;
}

void VirtualSepsets::SetLinkUp(int link, bool up) {
  if (std::exchange(ends_[link].up, up) != up) ++changes_;
}

std::vector<StaleSource> VirtualSepsets::StaleSources() const { return StaleSourcesBut(-1); }

std::vector<StaleSource> VirtualSepsets::StaleSourcesBut(int excluded) const {
  if (all_of(ends_, [](const End& end) { return end.up && end.stale.empty(); })) return {};
  AgentSet unreachable(agents_);
  for (const End& end : ends_) {
    unreachable[end.filter.neighbour] = !end.up && end.filter.takes[end.filter.neighbour];
  }
  std::vector<StaleSource> stale;
  for (const Held& held : cover()) {
    if (held.link == excluded) continue;
    const std::vector<StaleSource>& reported = ends_[held.link].stale;
    for (const Source& source : held.factor->dataset) {
      const auto report = std::ranges::find(reported, source.agent, &StaleSource::agent);
      if (unreachable[source.agent]) {
        stale.push_back({source.agent});
      } else if (report != reported.end() && report->hops + 1 < agents_) {
        stale.push_back({source.agent, report->hops + 1});
      }
    }
  }
  std::ranges::sort(stale, {}, &StaleSource::agent);
  return stale;
}

VectorMessage VirtualSepsets::Draft(int link) const {
  const End& end = ends_[link];
  const auto wanted = [&](const Source& source) { return end.Wants(source); };
  VectorMessage message{.vectors = {{}}};
  const auto add = [&](const Factor& factor) {
    const Dataset& dataset = factor->dataset;
    if (all_of(dataset, wanted) && none_of(dataset, In(end.apart))) {
      VectorMessage::Vector& cumulative = message.vectors.front();
      cumulative.dataset.insert(cumulative.dataset.end(), dataset.begin(), dataset.end());
      cumulative.factors.push_back(factor);
    } else if (any_of(dataset, wanted) && all_of(dataset, In(end.filter.passes))) {
      // A product that is yet to be resent in parts is still better than nothing.
      message.vectors.push_back({dataset, {factor}});
    } else {
      std::ranges::copy_if(dataset, std::back_inserter(message.offered), In(end.filter.passes));
    }
  };
  if (own_ != nullptr) add(own_);
  for (const Held& held : cover()) {
    if (held.link != link || held.factor->dataset.size() == 1) add(held.factor);
  }

  std::ranges::sort(message.vectors.front().dataset, {}, &Source::agent);
  std::erase_if(message.vectors,
                [](const VectorMessage::Vector& vector) { return vector.dataset.empty(); });
  std::ranges::sort(message.offered, {}, &Source::agent);
  AddRequests(link, message);
  message.stale = StaleSourcesBut(link);
  std::erase_if(message.stale,
                [&](StaleSource source) { return !end.filter.passes[source.agent]; });
  return message;
}

void VirtualSepsets::AddRequests(int link, VectorMessage& message) const {
  const End& end = ends_[link];
  message.without.resize(agents_);
  for (const Held& held : cover()) {
    // Data in a product that is to be resent in parts is not declined, because the link that
    // brought the product may fail before it does that.
    if (held.link == link || AwaitsParts(held.factor->dataset)) continue;
    for (const Source& source : held.factor->dataset) {
      // No path brings a neighbour's own data sooner than its link.
      message.without[source.agent] = end.filter.takes[source.agent] &&
                                      source.agent != end.filter.neighbour &&
                                      source.version >= end.known[source.agent];
    }
  }
  message.apart.resize(agents_);
  for (int agent = 0; agent < agents_; ++agent) {
    message.apart[agent] = apart_[agent] && end.filter.takes[agent];
    const uint64_t sent = end.known[agent].epoch;
    if (agent == end.filter.neighbour || (sent != 0 && sent < known_epoch(agent))) {
      message.known_epochs.emplace_back(agent, known_epoch(agent));
    }
  }
}

bool VirtualSepsets::IsNews(const End& end, const VectorMessage& message) const {
  if (!end.acknowledged || end.resend) return true;
  const VectorMessage& acknowledged = *end.acknowledged;
  const auto was_acknowledged = [&](const VectorMessage::Vector& one) {
    return HasVector(end.acknowledged, one.dataset);
  };
  if (message.without != acknowledged.without || message.apart != acknowledged.apart ||
      message.stale != acknowledged.stale ||
      message.vectors.size() != acknowledged.vectors.size() ||
      !all_of(message.vectors, was_acknowledged)) {
    return true;
  }
  for (const auto& known : message.known_epochs) {
    const bool is_higher = known.first == end.filter.neighbour
                               ? known.second > end.acknowledged_epoch
                               : !std::ranges::binary_search(acknowledged.known_epochs, known);
    if (is_higher) return true;
  }
  if (message.offered == acknowledged.offered) return false;
  // A newer offer is no news to a neighbour that has that version itself.
  const std::vector<DataVersion> before = VersionsIn(acknowledged.offered, agents_);
  const std::vector<DataVersion> now = VersionsIn(message.offered, agents_);
  for (int agent = 0; agent < agents_; ++agent) {
    if (now[agent] < before[agent] || now[agent] > std::max(before[agent], end.known[agent])) {
      return true;
    }
  }
  return false;
}

std::optional<VectorMessage> VirtualSepsets::DraftIfNews(int link) const {
  const End& end = ends_[link];
  if (end.acknowledged && !end.resend && end.quiet_at == changes_) return std::nullopt;
  VectorMessage message = Draft(link);
  if (IsNews(end, message)) return message;
  end.quiet_at = changes_;
  return std::nullopt;
}

bool VirtualSepsets::Due(int link) const { return DraftIfNews(link).has_value(); }

std::optional<VectorMessage> VirtualSepsets::MakeMessage(int link, int max_fresh) {
  End& end = ends_[link];
  std::optional<VectorMessage> message = DraftIfNews(link);
  if (!message) return message;
  message->stamp = {epoch_, ++end.sequence};
  end.epoch_when_sent = end.stamp.epoch;
  for (VectorMessage::Vector& vector : std::exchange(message->vectors, {})) {
    if (HasVector(end.acknowledged, vector.dataset)) {
      message->vectors.push_back({std::move(vector.dataset)});
    } else if (max_fresh-- > 0) {
      message->vectors.push_back(std::move(vector));
    }
  }
  return message;
}

void VirtualSepsets::Acknowledge(int link, VectorMessage message, uint64_t epoch) {
  End& end = ends_[link];
  if (message.stamp.epoch != epoch_) return;  // The neighbour has yet to hear of the new one.
  for (VectorMessage::Vector& vector : message.vectors) vector.factors = std::vector<Factor>();
  end.acknowledged = std::move(message);
  end.quiet_at = 0;
  end.acknowledged_epoch = epoch;
  end.resend = false;
  NoteEpoch(end.filter.neighbour, epoch);
  if (epoch >= end.stamp.epoch) return;
  if (end.stamp.epoch > end.epoch_when_sent) {
    end.acknowledged.reset();  // The neighbour has restarted since.
  } else {
    // The neighbour's epoch is lower than the one recorded here, so it has gone back or the record
    // is corrupt. Unless the record is lowered, all its messages would be ignored as late.
    end.stamp = {epoch, 0};
  }
}

std::vector<Factor> VirtualSepsets::Cover() const {
  std::vector<Factor> factors;
  factors.reserve(cover().size());
  for (const Held& held : cover()) factors.push_back(held.factor);
  return factors;
}

bool VirtualSepsets::Behind() const {
  std::vector<DataVersion> used(agents_);
  for (const Held& held : cover()) Raise(used, held.factor->dataset);
  used[self_] = newest_[self_];
  return !std::ranges::equal(newest_, used, std::ranges::less_equal());
}

std::vector<Factor> VirtualSepsets::HeldFrom(int link) const {
  std::vector<Factor> factors = ends_[link].products;
  for (const Held& single : singles_) {
    if (single.link == link) factors.push_back(single.factor);
  }
  return factors;
}

}  // namespace sepset
