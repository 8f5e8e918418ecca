#include "coordinator/drawing/dot.h"

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <cmath>

#include "common/base/text.h"
#include "common/topology/agent_graph.h"

namespace sepset {
namespace {

constexpr char kSharedStyle[] = R"(fillcolor="#fdf0d5", color="#b7791f")";
constexpr char kFillInStyle[] = R"(style=dashed, color="#d1342f")";
// Graphviz takes too long to route edges around more nodes than the first of these, and to lay out
// more than the second with neato.
constexpr int kMaxRoutedNodes = 40;
constexpr int kMaxNeatoNodes = 400;
// A tree reads best from top to bottom, but with more nodes than this it would be a thin strip, so
// it is drawn from left to right.
constexpr int kMaxRankedNodes = 60;

// Escapes text for a label. Graphviz expands backslashes and entities there, and SVG cannot hold
// U+FFFE or U+FFFF.
std::string DotText(std::string_view text) {
  return absl::StrReplaceAll(
      Printable(text),
      {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}, {"\uFFFE", "\uFFFD"}, {"\uFFFF", "\uFFFD"}});
}

// The names in a block of lines, about three times as wide as it is high.
std::string NameBlock(const std::vector<std::string>& names) {
  constexpr size_t kMaxNames = 100;
  const size_t shown = std::min(names.size(), kMaxNames);
  double length = 0;
  for (size_t i = 0; i < shown; ++i) length += names[i].size() + 2;
  const double width = std::max(20.0, std::sqrt(6 * length));
  std::string block;
  size_t column = 0;
  for (size_t i = 0; i < shown; ++i) {
    const bool wrap = column + names[i].size() > width;
    if (i > 0) block += wrap ? ",\\n" : ", ";
    column = (wrap ? 0 : column) + names[i].size() + 2;
    block += DotText(names[i]);
  }
  if (shown < names.size()) block += fmt::format("\\nand {} more", names.size() - shown);
  return block;
}

// `title` must already be escaped.
std::string Drawing(std::string_view title, std::string_view layout, std::string_view body) {
  return fmt::format(R"(graph sepset {{
  graph [{0}];
  graph [label="{1}", labelloc=t, fontname="{3}", fontsize=14, fontcolor="#1f2933", pad=0.2];
  graph [outputorder=edgesfirst];
  node [fontname="{3}", fontsize=12, fontcolor="#1f2933", height=0.3, width=0.3];
  node [shape=box, style="filled,rounded", fillcolor="#e8f0fa", color="#3c6ea5"];
  edge [fontname="{3}", fontsize=10, fontcolor="#52606d", color="#7b8794"];
{2}}}
)",
                     layout, title, body, "Arial,sans-serif");
}

std::string SpringLayout(int nodes) {
  return fmt::format(R"(layout={}, overlap=prism, overlap_scaling=-2, sep="+12", splines={})",
                     nodes <= kMaxNeatoNodes ? "neato" : "sfdp", nodes <= kMaxRoutedNodes);
}

std::string TreeLayout(int nodes) {
  return nodes <= kMaxRankedNodes ? "nodesep=0.2, ranksep=0.25"
                                  : "rankdir=LR, nodesep=0.1, ranksep=0.2";
}

std::string CliqueTree(const v1::DescribeResponse& agent, const v1::Tree& tree,
                       std::string_view prefix, bool linkages) {
  std::vector<double> entries;
  for (const v1::Tree::Clique& clique : tree.cliques()) {
    double& product = entries.emplace_back(1);
    for (const int id : clique.variables()) product *= agent.variables(id).states_size();
  }
  const double max_entries = entries.empty() ? 0 : std::ranges::max(entries);
  std::string body;
  for (int c = 0; c < tree.cliques_size(); ++c) {
    const v1::Tree::Clique& clique = tree.cliques(c);
    std::vector<std::string> names;
    std::vector<std::string> separator;
    for (const int id : clique.variables()) {
      names.push_back(agent.variables(id).name());
      if (c > 0 && absl::c_linear_search(tree.cliques(clique.parent()).variables(), id)) {
        separator.push_back(names.back());
      }
    }
    const std::string size =
        agent.bare_graph() ? "" : fmt::format("\\n({:.15g} entries)", entries[c]);
    const double shade =
        max_entries > 0 && std::isfinite(max_entries) ? std::sqrt(entries[c] / max_entries) : 0;
    const std::string style =
        linkages ? kSharedStyle
                 : fmt::format(R"(fillcolor="0.59 {:.2f} 0.98")", 0.03 + 0.35 * shade);
    body += fmt::format("  {}{} [label=\"{}{}\", {}];\n", prefix, c, NameBlock(names), size, style);
    if (c == 0) continue;
    body += fmt::format("  {0}{1} -- {0}{2} [label=\" {3} \"];\n", prefix, clique.parent(), c,
                        NameBlock(separator));
  }
  return body;
}

}  // namespace

std::string DrawHypertree(const Topology& system) {
  const AgentGraph graph(system);
  std::string body;
  for (const Topology::Agent& agent : system.agents) {
    body += fmt::format(R"(  a{} [label="{}", fontsize=14, height=0.5, margin=0.15];)"
                        "\n",
                        graph.Id(agent.name), DotText(agent.name));
  }
  for (size_t i = 0; i < system.links.size(); ++i) {
    const Topology::Link& link = system.links[i];
    if (link.shared.empty()) {
      body += fmt::format("  a{} -- a{};\n", graph.Id(link.a), graph.Id(link.b));
      continue;
    }
    body += fmt::format("  s{0} [label=\"{1}\", style=filled, fontsize=10, {2}];\n", i,
                        NameBlock(link.shared), kSharedStyle);
    body += fmt::format("  a{} -- s{} -- a{};\n", graph.Id(link.a), i, graph.Id(link.b));
  }
  const int nodes = system.agents.size() + system.links.size();
  return Drawing("", system.sensing ? SpringLayout(nodes) : TreeLayout(nodes), body);
}

std::string DrawMoralGraph(const v1::DescribeResponse& agent) {
  absl::flat_hash_map<std::string_view, int> ids;
  std::string body = "  node [shape=ellipse, style=filled, margin=0.03];\n";
  for (const v1::DescribeResponse::Variable& variable : agent.variables()) {
    body += fmt::format("  v{} [label=\"{}\"{}];\n", ids.size(), DotText(variable.name()),
                        variable.shared() ? fmt::format(", peripheries=2, {}", kSharedStyle) : "");
    ids.emplace(variable.name(), ids.size());
  }
  for (const v1::Edge& edge : agent.structure().moral_edges()) {
    body += fmt::format("  v{} -- v{};\n", ids.at(edge.a()), ids.at(edge.b()));
  }
  for (const v1::Edge& edge : agent.structure().fill_ins()) {
    body += fmt::format("  v{} -- v{} [{}];\n", ids.at(edge.a()), ids.at(edge.b()), kFillInStyle);
  }
  return Drawing(fmt::format("Moral graph of {}\\nfill-ins dashed, shared variables doubled\\n ",
                             DotText(agent.agent())),
                 SpringLayout(agent.variables_size()), body);
}

std::string DrawJunctionTree(const v1::DescribeResponse& agent) {
  const v1::Tree& tree = agent.structure().junction_tree();
  return Drawing(fmt::format("Junction tree of {}\\n ", DotText(agent.agent())),
                 TreeLayout(tree.cliques_size()), CliqueTree(agent, tree, "c", /*linkages=*/false));
}

std::string DrawLinkageTrees(const v1::DescribeResponse& agent) {
  std::string body;
  int linkages = 0;
  for (int i = 0; i < agent.structure().links_size(); ++i) {
    const v1::DescribeResponse::Link& link = agent.structure().links(i);
    linkages += link.linkage_tree().cliques_size();
    body += fmt::format(
        "  subgraph cluster{} {{\n  graph [label=\"to {}\", fontsize=12, color=\"#cbd2d9\"];\n{}  "
        "}}\n",
        i, DotText(link.neighbour()),
        CliqueTree(agent, link.linkage_tree(), fmt::format("l{}_", i), /*linkages=*/true));
  }
  if (linkages == 0)
    body = "  none [label=\"It shares no variable.\", shape=plain, style=solid];\n";
  return Drawing(fmt::format("Linkage trees of {}\\n ", DotText(agent.agent())),
                 TreeLayout(linkages), body);
}

}  // namespace sepset
