// An agent's ends of its links, which decide whose data it uses and what it sends (section 3 of
// Carver's "Efficient Approximate InferenceMode in Distributed Bayesian Networks for MAS-based
// Sensor Interpretation"). No numbers are read here, only dataset vectors.
//
// The agent uses a cover: vectors with disjoint datasets, chosen from all that it holds. So nothing
// counts twice, whatever arrives. Over each link it sends the product of as much of the cover as
// the link's filter passes. On a tree that is all there is to it.
//
// On a loop the same data comes by two links. The receiver then asks one of them to resend
// `without` it. A sender that holds that data only inside a product cannot, and asks in turn for it
// to come `apart`, in a vector of its own. Data that has once come apart always does, so
// there are only finitely many such requests. A link that leaves data out still offers its version,
// and is asked for it again as soon as that is newer: so the quickest path delivers, and a broken
// one is replaced without any timeout.
//
// An agent that restarts cannot be sure of its last epoch, since its clock may have gone back and
// its store may come from a backup. So an agent that receives data under a lower epoch than it has
// seen before tells the sender of the higher one. That is passed back to the agent whose data it
// is, which then takes a higher epoch still.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "agent/sensing/events_vector.h"

namespace sepset {

// A flag for each agent. Bytes are much quicker to compare and to set than bits.
using AgentSet = std::vector<uint8_t>;

struct LinkFilter {
  int neighbour = 0;
  AgentSet passes;  // Never the neighbour.
  AgentSet takes;   // Never this agent.
};

// As v1::StaleSource.
struct StaleSource {
  int agent = 0;
  int hops = 0;
  friend bool operator==(const StaleSource&, const StaleSource&) = default;
};

// As v1::ShareVectorsRequest. It replaces every earlier message.
struct VectorMessage {
  struct Vector {
    Dataset dataset;
    // To be multiplied; on arrival there is one. None if the receiver has the vector already.
    std::vector<Factor> factors;
  };

  DataVersion stamp;  // The sender's epoch, and the message's number in it.
  std::vector<Vector> vectors;
  Dataset offered;
  AgentSet without;
  AgentSet apart;
  std::vector<std::pair<int, uint64_t>> known_epochs;  // As in ShareVectorsRequest.
  std::vector<StaleSource> stale;                      // In the order of the agents.
};

// No count of starts comes near this, so an epoch from here up is taken to be corrupt, and no
// agent tries to exceed it.
inline constexpr uint64_t kGarbledEpoch = uint64_t{1} << 63;

// Not thread-safe.
class VirtualSepsets {
 public:
  enum class Receipt {
    kTaken,
    kLate,
    kIncomplete,  // It repeats a vector that is not held here, so nothing is taken.
  };

  VirtualSepsets(int agents, int self, const std::vector<LinkFilter>& filters, uint64_t epoch);

  uint64_t epoch() const { return epoch_; }
  // Every neighbour will be sent everything again.
  void BeginEpoch(uint64_t epoch);
  // The highest that has been heard of an agent, which may be this one.
  uint64_t known_epoch(int agent) const { return newest_[agent].epoch; }
  void NoteEpoch(int agent, uint64_t epoch);

  // The version of this agent's own data that its neighbours are to have.
  void Publish(Factor own);
  const Factor& published() const { return own_; }

  Receipt Receive(int link, const VectorMessage& message);

  // Nothing if the neighbour has nothing to learn. Past `max_fresh` vectors that are new to it, the
  // others wait for the next message.
  std::optional<VectorMessage> MakeMessage(int link, int max_fresh);
  bool Due(int link) const;
  // What became of the last message: the neighbour took it and is in this epoch, or refused it as
  // incomplete, or may not have got it.
  void Acknowledge(int link, VectorMessage message, uint64_t epoch);
  void MarkRefused(int link) { ends_[link].acknowledged.reset(); }
  void ScheduleResend(int link) { ends_[link].resend = true; }

  // A link is up if its last call succeeded and a message has come over it since this agent began.
  void SetLinkUp(int link, bool up);
  // The agents in the cover that cannot be reached, by this agent or by one that passed their data
  // on to it. In the order of the agents.
  std::vector<StaleSource> StaleSources() const;

  // The other agents' data that is in use.
  std::vector<Factor> Cover() const;
  // Whether the cover lacks a version that has been heard of.
  bool Behind() const;
  // All that is held of what came over a link.
  std::vector<Factor> HeldFrom(int link) const;

 private:
  struct Held {
    Factor factor;
    int link = -1;
  };
  struct End {
    LinkFilter filter;
    // From the neighbour's last message.
    DataVersion stamp;
    std::vector<Factor> products;    // Its vectors with several sources.
    std::vector<DataVersion> known;  // By agent: what it sent or offered.
    AgentSet without;
    AgentSet apart;
    std::vector<StaleSource> stale;
    // The last message that it acknowledged, without the numbers.
    std::optional<VectorMessage> acknowledged;
    uint64_t acknowledged_epoch = 0;
    uint64_t epoch_when_sent = 0;  // The epoch of `stamp` when the last message was sent.
    bool resend = false;
    bool up = false;
    uint64_t sequence = 0;
    mutable uint64_t quiet_at = 0;  // The value of `changes_` when it last had nothing to learn.

    bool Wants(const Source& source) const {
      return filter.passes[source.agent] && !without[source.agent];
    }
  };

  void NoteVersion(int agent, DataVersion version);
  void SetApart();
  bool AwaitsParts(const Dataset& dataset) const;
  const std::vector<Held>& cover() const;
  std::vector<Held> ChooseCover() const;
  // Leaves out the data that came over the link `excluded`.
  std::vector<StaleSource> StaleSourcesBut(int excluded) const;
  VectorMessage Draft(int link) const;
  void AddRequests(int link, VectorMessage& message) const;
  bool IsNews(const End& end, const VectorMessage& message) const;
  std::optional<VectorMessage> DraftIfNews(int link) const;

  const int agents_;
  const int self_;
  uint64_t epoch_;
  std::vector<DataVersion> newest_;  // By agent: the highest ever heard of.
  std::vector<End> ends_;
  Factor own_;
  std::vector<Held> singles_;  // By agent: the newest vector of its data alone.
  AgentSet apart_;
  // Choosing the cover and drafting a message take time in proportion to the number of agents. So
  // the cover is cached, and `changes_` shows when a link cannot have any news.
  mutable std::optional<std::vector<Held>> cover_;
  uint64_t changes_ = 1;
};

}  // namespace sepset
