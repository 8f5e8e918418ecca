#include <array>
#include <nlohmann/json.hpp>

#include "common/topology/system.h"

namespace sepset {
namespace {

using Json = nlohmann::ordered_json;

Json JsonOf(const Topology::Sensing::SendPolicy& policy) {
  return {{"threshold", policy.threshold},
          {"messages_per_second", policy.messages_per_second},
          {"bytes_per_second", policy.bytes_per_second}};
}

Json JsonOf(const Topology::Sensing& sensing) {
  constexpr std::array kForward = {"all", "own", "fixed"};
  Json::object_t roles;
  for (const auto& [agent, role] : sensing.roles) {
    Json& entry = roles.emplace_back(agent, Json{{"passes", role.passes}}).second;
    if (role.decides) entry["decides"] = *role.decides;
    if (role.listens) entry["listens"] = *role.listens;
    if (role.send) entry["send"] = JsonOf(*role.send);
  }
  return {{"events", sensing.events},
          {"forward", kForward.at(static_cast<size_t>(sensing.forward))},
          {"send", JsonOf(sensing.send)},
          {"agents", std::move(roles)}};
}

}  // namespace

// Members are appended rather than assigned, so that a name given twice reaches the reader's check.
std::string ToJson(const Topology& system) {
  Json::object_t agents;
  for (const Topology::Agent& agent : system.agents) {
    // The reader asks for a file even where the model is in memory.
    const std::string model = agent.model.empty() ? agent.name : agent.model.string();
    agents.emplace_back(agent.name, Json{{"model", model}});
  }
  Json links = Json::array();
  for (const Topology::Link& link : system.links) {
    links.push_back({{"between", Json::array({link.a, link.b})}});
    if (!system.sensing || !link.shared.empty()) links.back()["shared"] = link.shared;
  }
  Json::object_t owners(system.owners.begin(), system.owners.end());
  for (const auto& [agent, variable] : system.unshared_owners) {
    owners.emplace_back(fmt::format("{}/{}", agent, variable), agent);
  }
  Json file = {{"agents", std::move(agents)}, {"links", links}, {"owners", std::move(owners)}};
  if (system.sensing) file["sensing"] = JsonOf(*system.sensing);
  return file.dump(1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace sepset
