#include <map>
#include <set>

#include "sepset/v1/peer.pb.h"
#include "tests/agent/random_systems.h"
#include "tests/support/graphs.h"

namespace sepset::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;

using NamedEdge = std::pair<std::string, std::string>;
using NamedEdges = std::set<NamedEdge>;

constexpr v1::Method kMethods[] = {v1::METHOD_MINIMAL, v1::METHOD_PUBLISHED};

NamedEdges EdgesOf(const google::protobuf::RepeatedPtrField<v1::Edge>& edges) {
  NamedEdges named;
  for (const v1::Edge& edge : edges) named.emplace(edge.a(), edge.b());
  return named;
}

struct Triangulated {
  int rounds = 0;
  std::map<std::string, NamedEdges> edges;  // By agent, with the fill-ins.
};

Triangulated TriangulateFrom(const Simulation& simulation, v1::Method method, int root) {
  Triangulated result{
      Value(simulation.Compile({CompileOptions::Goal::kTrees, method, 1}, root)).rounds};
  for (const v1::DescribeResponse& agent : Value(DescribeAgents(simulation, /*structure=*/true))) {
    result.edges[agent.agent()] = EdgesOf(agent.structure().moral_edges());
    result.edges[agent.agent()].merge(EdgesOf(agent.structure().fill_ins()));
  }
  return result;
}

// In the order (N \ last, last).
bool Eliminable(const NamedEdges& named, const std::vector<std::string>& last) {
  std::map<std::string, Node> ids;
  const auto id = [&](const std::string& name) {
    return ids.emplace(name, ids.size()).first->second;
  };
  std::vector<Node> stage;
  stage.reserve(last.size());
  for (const std::string& name : last) stage.push_back(id(name));
  std::vector<Edge> edges;
  edges.reserve(named.size());
  for (const auto& [a, b] : named) edges.push_back({id(a), id(b)});
  return IsEliminable(Graph(static_cast<int>(ids.size()), edges), {stage});
}

NamedEdges Within(NamedEdges edges, const std::vector<std::string>& nodes) {
  std::erase_if(edges, [&](const NamedEdge& edge) {
    return std::ranges::count(nodes, edge.first) + std::ranges::count(nodes, edge.second) < 2;
  });
  return edges;
}

// Xiang's Requirement 1 is a linkage tree at both ends of each link, and Requirement 2 that
// neighbours connect their d-sepset alike.
void ExpectRequirements(const Vendors& vendors, const Triangulated& result) {
  NamedEdges all;
  for (size_t agent = 0; agent < vendors.models.size(); ++agent) {
    const Model& model = vendors.models[agent];
    const NamedEdges& edges = result.edges.at(vendors.system.agents[agent].name);
    for (const Edge& given : model.edges) {
      EXPECT_TRUE(edges.contains(
          std::minmax(model.variables[given.a].name, model.variables[given.b].name)));
    }
    all.insert(edges.begin(), edges.end());
  }
  EXPECT_TRUE(Eliminable(all, {})) << "the union is not chordal";
  for (const Topology::Link& link : vendors.system.links) {
    SCOPED_TRACE(link.a + " and " + link.b);
    EXPECT_TRUE(Eliminable(result.edges.at(link.a), link.shared));
    EXPECT_TRUE(Eliminable(result.edges.at(link.b), link.shared));
    EXPECT_EQ(Within(result.edges.at(link.a), link.shared),
              Within(result.edges.at(link.b), link.shared));
  }
}

TEST(CoTriangulation, MeetsTheRequirementsFromEveryRoot) {
  int with_further_rounds = 0;
  for (int seed = 0; seed < 250 && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    const int agents = 1 + seed % 7;
    const Vendors vendors = seed % 5 == 0
                                ? RandomSectionedNetwork(agents, 4 * agents, random).vendors
                                : RandomBareGraphs(agents, 4 * agents, random);
    const Simulation simulation(vendors);
    for (const v1::Method method : kMethods) {
      for (int root = 0; root < agents; ++root) {
        SCOPED_TRACE(fmt::format("seed {}, {}, root {}", seed, v1::Method_Name(method), root));
        const Triangulated result = TriangulateFrom(simulation, method, root);
        ExpectRequirements(vendors, result);
        with_further_rounds += result.rounds > 1;
      }
    }
  }
  EXPECT_GT(with_further_rounds, 20);
}

TEST(CoTriangulation, IsUnharmedByRepeatedCalls) {
  for (int seed = 0; seed < 40 && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    const Vendors vendors = RandomBareGraphs(4, 16, random);
    Simulation simulation(vendors);
    simulation.intercept = [](const std::string&, const Call&, const auto& deliver) {
      deliver().IgnoreError();
      return deliver();
    };
    for (const v1::Method method : kMethods) {
      SCOPED_TRACE(fmt::format("seed {}, {}", seed, v1::Method_Name(method)));
      ExpectRequirements(vendors, TriangulateFrom(simulation, method, 0));
    }
  }
}

// Agent i hangs from `parents[i - 1]`, and agent 0 is the root. They are named p, q, r and so on.
Vendors Tree(const std::vector<std::string>& graphs, const std::vector<int>& parents) {
  Vendors vendors;
  for (int agent = 0; agent < graphs.size(); ++agent) {
    vendors.Add(std::string(1, 'p' + agent), BareGraph(graphs[agent]));
    if (agent > 0) vendors.Link(parents[agent - 1], agent);
  }
  return vendors;
}

// The fill-ins in each DepthFirstEliminate to one agent, and in its answers.
struct Transcript {
  Transcript(Simulation& simulation, const std::string& callee) {
    simulation.intercept = [=, this](const std::string&, const Call& call, const auto& deliver) {
      absl::Status status = deliver();
      const auto* request = dynamic_cast<const v1::DepthFirstEliminateRequest*>(call.request);
      if (request == nullptr || call.agent != callee) return status;
      sent.push_back(EdgesOf(request->fill_ins().edges()));
      returned.push_back(EdgesOf(
          static_cast<v1::DepthFirstEliminateResponse*>(call.response)->fill_ins().edges()));
      return status;
    };
  }

  std::vector<NamedEdges> sent;
  std::vector<NamedEdges> returned;
};

// The last agent to eliminate adds a-b, which must reach r, two links from the root.
TEST(Correction, DistributeDlinkCallsItself) {
  const Vendors vendors = Tree({"a b", "a b", "a b", "a-x x-b"}, {0, 1, 0});
  const Triangulated result = TriangulateFrom(Simulation(vendors), v1::METHOD_PUBLISHED, 0);
  EXPECT_THAT(result.edges.at("r"), ElementsAre(NamedEdge("a", "b")));
  EXPECT_EQ(result.rounds, 1);
  ExpectRequirements(vendors, result);
}

// q's own elimination adds nothing, yet r must eliminate knowing of p's fill-in b-c, which closes a
// path between the two nodes that r shares with s.
TEST(Correction, DepthFirstEliminateSendsEveryFillIn) {
  const Vendors vendors = Tree({"b-x x-c", "b c", "a-b c-d", "a d"}, {0, 1, 2});
  Simulation simulation(vendors);
  const Transcript to_r(simulation, "r");
  const Triangulated result = TriangulateFrom(simulation, v1::METHOD_PUBLISHED, 0);
  ASSERT_THAT(to_r.sent, Not(IsEmpty()));
  EXPECT_THAT(to_r.sent.front(), ElementsAre(NamedEdge("b", "c")));
  EXPECT_THAT(result.edges.at("s"), ElementsAre(NamedEdge("a", "d")));
  ExpectRequirements(vendors, result);
}

// s's fill-in b-c reaches q only in DistributeDlink, so it is q's closing check that adds a-d. No
// elimination of the next round finds that edge again.
TEST(Correction, FillInsOfTheClosingCheckTravelUp) {
  const Vendors vendors = Tree({"a-b c-d", "a-b c-d", "a d", "b-x x-c"}, {0, 1, 0});
  for (const v1::Method method : kMethods) {
    Simulation simulation(vendors);
    const Transcript to_q(simulation, "q");
    const Triangulated result = TriangulateFrom(simulation, method, 0);
    ASSERT_GE(to_q.returned.size(), 2);
    EXPECT_THAT(to_q.returned[0], IsEmpty());
    EXPECT_THAT(to_q.returned[1], Contains(NamedEdge("a", "d")));
    ExpectRequirements(vendors, result);
  }
}

// The same system, with a leaf t whose d-sepset is complete from the start.
TEST(CoTriangulation, LeavesASettledSubtreeAlone) {
  Simulation simulation(Tree({"a-b c-d", "a-b c-d", "a d", "b-x x-c", "a-b b-y"}, {0, 1, 0, 0}));
  const Transcript to_t(simulation, "t");
  EXPECT_GT(TriangulateFrom(simulation, v1::METHOD_PUBLISHED, 0).rounds, 1);
  EXPECT_EQ(to_t.sent.size(), 1);
}

}  // namespace
}  // namespace sepset::testing
