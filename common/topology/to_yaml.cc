#include "common/topology/system.h"
#include "common/topology/yaml_text.h"

namespace sepset {

std::string ToYaml(const Topology& system) {
  std::string text = "agents:\n";
  for (const Topology::Agent& agent : system.agents) {
    text += fmt::format("  {}: {{model: {}}}\n", YamlScalar(agent.name), YamlScalar(agent.model));
  }
  if (!system.links.empty()) text += "links:\n";
  for (const Topology::Link& link : system.links) {
    text += fmt::format("  - between: {}\n    shared: {}\n", YamlList({link.a, link.b}),
                        YamlList(link.shared));
  }
  return text;
}

}  // namespace sepset
