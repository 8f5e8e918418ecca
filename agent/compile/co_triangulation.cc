#include "agent/compile/co_triangulation.h"

#include <utility>

#include "common/graph/atoms.h"
#include "common/graph/forced_edges.h"
#include "common/graph/triangulation.h"
#include "common/model/moral_graph.h"

namespace sepset {

CoTriangulation::CoTriangulation(const Neighbourhood& neighbourhood, Graph moral_graph)
    : neighbourhood_(neighbourhood),
      published_(neighbourhood.configuration().method() == v1::METHOD_PUBLISHED),
      state_counts_(StateCounts(neighbourhood.model())),
      graph_(std::move(moral_graph)),
      fill_ins_(graph_.size()),
      children_(neighbourhood.size()) {}

absl::StatusOr<int> CoTriangulation::Run(const CallContext& context) {
  int rounds = 0;
  for (bool unsettled = true; unsettled; ++rounds) {
    SEPSET_RETURN_IF_ERROR(DepthFirstEliminate(context));
    SEPSET_ASSIGN_OR_RETURN(unsettled, DistributeDlink(/*shared_atoms=*/false, context));
  }
  if (!published_) SEPSET_RETURN_IF_ERROR(DistributeDlink(/*shared_atoms=*/true, context).status());
  return rounds;
}

absl::Status CoTriangulation::Answer(int caller, const v1::DepthFirstEliminateRequest& request,
                                     v1::DepthFirstEliminateResponse* response,
                                     const CallContext& context) {
  parent_ = caller;
  Add(neighbourhood_.link(caller).Resolve(request.fill_ins()));
  SEPSET_RETURN_IF_ERROR(DepthFirstEliminate(context));
  *response->mutable_fill_ins() = neighbourhood_.link(caller).Restrict(fill_ins_);
  return absl::OkStatus();
}

absl::Status CoTriangulation::Answer(int caller, const v1::DistributeDlinkRequest& request,
                                     v1::DistributeDlinkResponse* response,
                                     const CallContext& context) {
  parent_ = caller;
  Add(neighbourhood_.link(caller).Resolve(request.fill_ins()));
  SEPSET_ASSIGN_OR_RETURN(const bool unsettled, DistributeDlink(request.shared_atoms(), context));
  response->set_unsettled(unsettled);
  return absl::OkStatus();
}

absl::Status CoTriangulation::DepthFirstEliminate(const CallContext& context) {
  std::vector<int> links = neighbourhood_.LinksBut(parent_);
  if (!published_) {
    // Forced edges do not depend on the order of calls, so the children work at the same time.
    AddForcedEdges();
    SEPSET_RETURN_IF_ERROR(CallDepthFirstEliminate(links, context));
    AddForcedEdges();
    return absl::OkStatus();
  }
  if (parent_ != kNoLink) links.push_back(parent_);
  LeastFillSeries series(graph_, DSepsets(links));
  for (int turn = 0; turn < links.size(); ++turn) {
    Eliminate(series, turn);
    if (links[turn] == parent_) break;
    SEPSET_RETURN_IF_ERROR(CallDepthFirstEliminate({links[turn]}, context));
  }
  return absl::OkStatus();
}

// The first saving of the paper's section 10: a settled subtree is left alone while there is no new
// fill-in for it, as there never is once its d-sepset is complete.
template <typename Request, typename Response>
std::vector<Exchange<Request, Response>> CoTriangulation::Due(const std::vector<int>& links) const {
  std::vector<Exchange<Request, Response>> exchanges;
  for (const int link : links) {
    v1::Edges fill_ins = neighbourhood_.link(link).Restrict(fill_ins_);
    const Child& child = children_[link];
    if (!child.unsettled && fill_ins.edges_size() == child.agreed_fill_ins) continue;
    auto& exchange = exchanges.emplace_back();
    exchange.link = link;
    exchange.request.set_compilation(neighbourhood_.compilation());
    *exchange.request.mutable_fill_ins() = std::move(fill_ins);
  }
  return exchanges;
}

absl::Status CoTriangulation::CallDepthFirstEliminate(const std::vector<int>& links,
                                                      const CallContext& context) {
  auto exchanges = Due<v1::DepthFirstEliminateRequest, v1::DepthFirstEliminateResponse>(links);
  neighbourhood_.CallAll(exchanges, context.deadline, context.stop);
  for (const auto& exchange : exchanges) {
    SEPSET_RETURN_IF_ERROR(exchange.status);
    Add(neighbourhood_.link(exchange.link).Resolve(exchange.response.fill_ins()));
    children_[exchange.link] = {exchange.response.fill_ins().edges_size(), /*unsettled=*/true};
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> CoTriangulation::DistributeDlink(bool shared_atoms,
                                                      const CallContext& context) {
  if (shared_atoms) {
    TriangulateSharedAtoms(context.stop);
    SEPSET_RETURN_IF_ERROR(CheckNotStopped(context.stop));
    for (Child& child : children_) child.unsettled = true;
  }
  auto exchanges = Due<v1::DistributeDlinkRequest, v1::DistributeDlinkResponse>(
      neighbourhood_.LinksBut(parent_));
  for (auto& exchange : exchanges) exchange.request.set_shared_atoms(shared_atoms);
  neighbourhood_.CallAll(exchanges, context.deadline, context.stop);

  bool unsettled = false;
  for (const auto& exchange : exchanges) {
    SEPSET_RETURN_IF_ERROR(exchange.status);
    children_[exchange.link] = {exchange.request.fill_ins().edges_size(),
                                exchange.response.unsettled()};
    unsettled |= exchange.response.unsettled();
  }
  shared_atoms_done_ |= shared_atoms;
  return (!shared_atoms && ClosingCheck()) || unsettled;
}

bool CoTriangulation::Add(const std::vector<Edge>& edges) {
  const std::vector<Edge> added = graph_.AddEdges(edges);
  fill_ins_.AddEdges(added);
  changed_ |= !added.empty();
  return !added.empty();
}

// The second saving: an agent whose graph is as it was at its last clean check does no work.
bool CoTriangulation::Eliminate(LeastFillSeries& series, int turn) {
  return changed_ && Add(series.FillIns(turn));
}

bool CoTriangulation::AddForcedEdges() {
  return changed_ && Add(ForcedEdges(graph_, DSepsets(neighbourhood_.LinksBut(kNoLink))));
}

std::vector<std::vector<Node>> CoTriangulation::DSepsets(const std::vector<int>& links) const {
  std::vector<std::vector<Node>> d_sepsets;
  d_sepsets.reserve(links.size());
  for (const int link : links) d_sepsets.push_back(neighbourhood_.link(link).shared());
  return d_sepsets;
}

bool CoTriangulation::ClosingCheck() {
  bool added = false;
  if (published_) {
    LeastFillSeries series(graph_, DSepsets(neighbourhood_.LinksBut(kNoLink)));
    for (int link = 0; link < neighbourhood_.size(); ++link) added |= Eliminate(series, link);
  } else {
    added = AddForcedEdges();
  }
  changed_ = added;
  return added;
}

// Atoms that the parent's link holds too have arrived triangulated. Each of the others is searched
// on its own, with its nodes in name order, so the result tells nothing of the rest of the graph.
void CoTriangulation::TriangulateSharedAtoms(const std::stop_token& stop) {
  for (const int link : neighbourhood_.LinksBut(parent_)) {
    const std::vector<VariableId>& shared = neighbourhood_.link(link).shared();
    const Graph interface = graph_.Subgraph(shared);
    if (IsChordal(interface)) continue;
    for (const std::vector<Node>& atom : Atoms(interface)) {
      std::vector<int> state_counts;
      if (!state_counts_.empty()) {
        for (const Node node : atom) state_counts.push_back(state_counts_[shared[node]]);
      }
      std::vector<Edge> edges =
          Triangulate(interface.Subgraph(atom), {state_counts, kThorough, stop});
      for (Edge& edge : edges) edge = {shared[atom[edge.a]], shared[atom[edge.b]]};
      Add(edges);
    }
  }
}

std::vector<Edge> CoTriangulation::Finish(double expected_cases,
                                          const std::stop_token& stop) const {
  Graph all = fill_ins_;
  // Under `published` only an agent without links has anything left.
  all.AddEdges(published_ ? LeastFillIns(graph_, {})
                          : Triangulate(graph_, {state_counts_, expected_cases, stop}));
  return all.Edges();
}

}  // namespace sepset
