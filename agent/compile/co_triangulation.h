// Cooperative triangulation, after Xiang, "Cooperative triangulation in MSBNs without revealing
// subnet structures", Algorithms 4 to 7, with three corrections:
//  1. DistributeDlink calls itself on each neighbour that it sends to.
//  2. DepthFirstEliminate sends all the fill-ins within the d-sepset, not only the latest ones.
//  3. So does its answer, which lets those of the closing check travel up in the next round.
// docs/protocol.md explains the two methods.
#pragma once

#include <vector>

#include "agent/links/neighbourhood.h"
#include "common/graph/elimination.h"
#include "common/graph/graph.h"

namespace sepset {

class CoTriangulation {
 public:
  CoTriangulation(const Neighbourhood& neighbourhood, Graph moral_graph);

  // SafeCoTriangulate, with this agent as the root. Returns the number of rounds.
  absl::StatusOr<int> Run(const CallContext& context);

  absl::Status Answer(int caller, const v1::DepthFirstEliminateRequest& request,
                      v1::DepthFirstEliminateResponse* response, const CallContext& context);
  absl::Status Answer(int caller, const v1::DistributeDlinkRequest& request,
                      v1::DistributeDlinkResponse* response, const CallContext& context);

  // Whether the rounds have left nothing to do here but Finish.
  bool settled() const { return published_ ? !changed_ : shared_atoms_done_; }
  // Triangulates what is left, which is private, and returns all the fill-ins.
  std::vector<Edge> Finish(double expected_cases, const std::stop_token& stop) const;

  // The link towards the root.
  int parent() const { return parent_; }

 private:
  struct Child {
    int agreed_fill_ins = 0;  // How many of those within the d-sepset it is known to hold.
    bool unsettled = true;    // Its subtree has changed since a closing check last added nothing.
  };

  absl::Status DepthFirstEliminate(const CallContext& context);
  absl::Status CallDepthFirstEliminate(const std::vector<int>& links, const CallContext& context);
  // Returns whether the subtree needs another round.
  absl::StatusOr<bool> DistributeDlink(bool shared_atoms, const CallContext& context);
  // Calls for those of `links` that have something to learn or to do.
  template <typename Request, typename Response>
  std::vector<Exchange<Request, Response>> Due(const std::vector<int>& links) const;

  // Each returns whether the graph gained an edge.
  bool Add(const std::vector<Edge>& edges);
  bool Eliminate(LeastFillSeries& series, int turn);
  bool AddForcedEdges();
  bool ClosingCheck();

  void TriangulateSharedAtoms(const std::stop_token& stop);
  std::vector<std::vector<Node>> DSepsets(const std::vector<int>& links) const;

  const Neighbourhood& neighbourhood_;
  const bool published_;
  const std::vector<int> state_counts_;  // Empty for a bare graph.
  Graph graph_;
  Graph fill_ins_;
  int parent_ = kNoLink;
  std::vector<Child> children_;  // By link.
  bool changed_ = true;          // Since the last closing check that added nothing.
  bool shared_atoms_done_ = false;
};

}  // namespace sepset
