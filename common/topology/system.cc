#include "common/topology/system.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/input_file.h"
#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/model/read_model.h"
#include "common/topology/flows.h"
#include "common/topology/hypertree.h"
#include "common/topology/sensing.h"
#include "common/topology/yaml.h"

namespace sepset {
namespace {

constexpr size_t kMaxAgentName = 64;

Topology SystemOfOneModel(const std::filesystem::path& path) {
  const bool gzipped = Fold(path.extension().string()) == ".gz";
  const std::string name = (gzipped ? path.stem() : path).stem().string();
  return {.agents = {{.name = IsUtf8(name) ? name : "model", .model = path}}};
}

absl::StatusOr<Topology::Agent> ReadAgent(const std::string& name, const Yaml& yaml) {
  SEPSET_RETURN_IF_ERROR(yaml.Locate(CheckAgentName(name)));
  SEPSET_RETURN_IF_ERROR(yaml.CheckKeys({"model", "address", "certificate"}));
  if (yaml["model"].present() == yaml["address"].present()) {
    return yaml.Error("the agent {} needs either a model or an address", name);
  }
  Topology::Agent agent{.name = name};
  if (yaml["model"].present()) {
    SEPSET_ASSIGN_OR_RETURN(agent.model, yaml["model"].Path());
  } else {
    SEPSET_ASSIGN_OR_RETURN(agent.address, yaml["address"].Address());
  }
  const Yaml certificate = yaml["certificate"];
  if (!agent.address.empty() && !agent.address.starts_with("unix:")) {
    if (!certificate.present()) {
      return yaml.Error("the agent {} needs a certificate, as TCP always means mutual TLS", name);
    }
    SEPSET_ASSIGN_OR_RETURN(agent.certificates, ReadPinnedFiles(certificate));
  } else if (certificate.present()) {
    return certificate.Error("the agent {} has no TCP address, so it takes no certificate", name);
  }
  return agent;
}

class SystemReader {
 public:
  absl::StatusOr<Topology> Read(const Yaml& file) && {
    SEPSET_RETURN_IF_ERROR(file.CheckKeys({"agents", "links", "owners", "sensing"}));
    SEPSET_RETURN_IF_ERROR(ReadAgents(file["agents"]));
    if (file["sensing"].present()) {
      SEPSET_ASSIGN_OR_RETURN(system_.sensing, ReadSensing(file["sensing"], names_));
    }
    SEPSET_ASSIGN_OR_RETURN(const std::vector<Yaml> links, file["links"].Items());
    for (const Yaml& link : links) SEPSET_RETURN_IF_ERROR(ReadLink(link));
    SEPSET_RETURN_IF_ERROR(file["links"].Locate(CheckHypertree(system_)));
    if (system_.sensing) SEPSET_RETURN_IF_ERROR(file["sensing"].Locate(CheckFlows(system_)));
    SEPSET_RETURN_IF_ERROR(ReadOwners(file["owners"]));
    return std::move(system_);
  }

 private:
  absl::Status ReadAgents(const Yaml& yaml) {
    SEPSET_ASSIGN_OR_RETURN(const auto entries, yaml.Entries());
    if (entries.empty()) return yaml.Error("a system needs at least one entry under \"agents\"");
    for (const auto& [name, entry] : entries) {
      SEPSET_ASSIGN_OR_RETURN(Topology::Agent agent, ReadAgent(name, entry));
      if (!system_.agents.empty() && agent.address.empty() != system_.local()) {
        return entry.Error("of {} and {}, one has a model and one an address; all must be alike",
                           system_.agents.front().name, name);
      }
      system_.agents.push_back(std::move(agent));
      names_.insert(name);
    }
    return absl::OkStatus();
  }

  absl::Status CheckKnown(const std::string& agent, const Yaml& where) const {
    if (names_.contains(agent)) return absl::OkStatus();
    return where.Error("there is no agent {}{}", Quoted(agent), Suggest(agent, names_));
  }

  absl::Status ReadLink(const Yaml& yaml) {
    SEPSET_RETURN_IF_ERROR(yaml.CheckKeys({"between", "shared"}));
    const Yaml between = yaml["between"];
    SEPSET_ASSIGN_OR_RETURN(const std::vector<std::string> ends, between.Names());
    if (ends.size() != 2) return between.Error("a link needs two agents, as in between: [a, b]");
    for (const std::string& end : ends) SEPSET_RETURN_IF_ERROR(CheckKnown(end, between));
    if (!linked_.emplace(std::minmax(ends[0], ends[1])).second) {
      return between.Error("{} and {} are linked twice", ends[0], ends[1]);
    }
    const Yaml shared = yaml["shared"];
    if (system_.sensing && shared.present()) {
      return shared.Error("a link of a sensing system takes no \"shared\": it carries the events");
    }
    if (!system_.sensing && !shared.present()) {
      return shared.Error("the link between {} and {} needs a list \"shared\"", ends[0], ends[1]);
    }
    SEPSET_ASSIGN_OR_RETURN(std::vector<std::string> variables, shared.Names());
    std::ranges::sort(variables);
    system_.links.push_back({ends[0], ends[1], std::move(variables)});
    return absl::OkStatus();
  }

  absl::Status ReadOwners(const Yaml& yaml) {
    SEPSET_ASSIGN_OR_RETURN(const auto entries, yaml.Entries());
    if (entries.empty()) return absl::OkStatus();
    if (system_.sensing) return yaml.Error("a sensing system takes no \"owners\"");
    std::set<std::string_view> shared;
    absl::flat_hash_set<std::pair<std::string_view, std::string_view>> held;
    for (const Topology::Link& link : system_.links) {
      shared.insert(link.shared.begin(), link.shared.end());
      for (const std::string& variable : link.shared) {
        held.insert({{link.a, variable}, {link.b, variable}});
      }
    }
    for (const auto& [variable, entry] : entries) {
      SEPSET_ASSIGN_OR_RETURN(const std::string owner, entry.Text());
      SEPSET_RETURN_IF_ERROR(CheckKnown(owner, entry));
      if (!shared.contains(variable)) {
        // Whether the agent has such a variable shows when the system is compiled.
        const bool qualified = variable.starts_with(owner + "/");
        system_.unshared_owners.emplace(owner, variable.substr(qualified ? owner.size() + 1 : 0));
        continue;
      }
      if (!held.contains({owner, variable})) {
        return entry.Error("{} cannot own {}, which none of its links shares", owner,
                           Quoted(variable));
      }
      system_.owners[variable] = owner;
    }
    return absl::OkStatus();
  }

  Topology system_;
  std::set<std::string> names_;
  std::set<std::pair<std::string, std::string>> linked_;
};

}  // namespace

absl::StatusOr<std::vector<std::filesystem::path>> ReadPinnedFiles(const Yaml& value) {
  std::vector<std::filesystem::path> files;
  for (const Yaml& item : value.Items().value_or(std::vector{value})) {
    SEPSET_ASSIGN_OR_RETURN(files.emplace_back(), item.Path());
  }
  if (files.empty()) return value.Error("the list of certificates is empty");
  return files;
}

absl::Status CheckAgentName(std::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (!name.empty() && name.size() <= kMaxAgentName && name[0] != '-' && name[0] != '.' &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "{} cannot name an agent: use up to {} ASCII letters, digits, '_', '-' and '.', with no '-' "
      "or '.' first",
      Quoted(name), kMaxAgentName);
}

absl::StatusOr<Topology> ReadSystem(const std::filesystem::path& path) {
  if (IsModelFile(path)) return SystemOfOneModel(path);
  const absl::StatusOr<Yaml> file = Yaml::Load(path);
  const std::string extension = FormatExtension(path);
  // Say what Sepset reads, rather than why a model from some other tool is not YAML.
  if (extension != ".yaml" && extension != ".yml" && !extension.empty() &&
      !absl::IsNotFound(file.status()) && !(file.ok() && (*file)["agents"].present())) {
    return InvalidArgument("{}: this is neither a system file (.yaml) nor a model ({})",
                           path.string(), ModelExtensions());
  }
  SEPSET_RETURN_IF_ERROR(file.status());
  return SystemReader().Read(*file);
}

absl::StatusOr<Topology> ParseSystem(const std::string& text) {
  SEPSET_ASSIGN_OR_RETURN(const Yaml file, Yaml::Parse(text));
  return SystemReader().Read(file);
}

absl::StatusOr<Topology> ReadStandingSystem(const std::filesystem::path& path) {
  SEPSET_ASSIGN_OR_RETURN(Topology system, ReadSystem(path));
  if (!IsModelFile(path)) return system;
  // Room is left for a number, which tells apart files of one name.
  constexpr size_t kLongestStem = 50;
  std::string& name = system.agents[0].name;
  for (const char c : std::exchange(name, {}).substr(0, kLongestStem)) {
    name += CheckAgentName(name + c).ok() ? c : '_';
  }
  return system;
}

}  // namespace sepset
