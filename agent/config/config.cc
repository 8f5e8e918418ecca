#include "agent/config/config.h"

#include <sys/un.h>

#include <cmath>

#include "common/base/text.h"
#include "common/topology/system.h"
#include "common/topology/yaml.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxThreads = 4096;

bool IsTcp(std::string_view address) { return !address.empty() && !address.starts_with("unix:"); }

// Whether an optional feature is absent, or turned off by this word.
bool IsOff(const Yaml& value, std::string_view word) {
  return !value.present() || Fold(value.Text().value_or("")) == word;
}

absl::Status ReadFlag(const Yaml& value, bool& flag) {
  if (!value.present()) return absl::OkStatus();
  SEPSET_ASSIGN_OR_RETURN(flag, value.Bool());
  return absl::OkStatus();
}

absl::Status ReadChoice(const Yaml& value, std::initializer_list<std::string_view> choices,
                        std::string& choice) {
  if (!value.present()) return absl::OkStatus();
  SEPSET_ASSIGN_OR_RETURN(const int index, value.Choice(choices));
  choice = choices.begin()[index];
  return absl::OkStatus();
}

// A key or a certificate, which only TCP needs.
absl::StatusOr<fs::path> ReadTlsFile(const Yaml& value, std::string_view what, bool tcp) {
  if (value.present()) return value.Path();
  if (tcp) return value.Error("{} is missing, and TCP always means mutual TLS", what);
  return fs::path();
}

absl::StatusOr<AgentConfig::Pinned> ReadPinned(const Yaml& value, std::string_view what, bool tcp) {
  if (value.present()) return ReadPinnedFiles(value);
  SEPSET_RETURN_IF_ERROR(ReadTlsFile(value, what, tcp).status());
  return AgentConfig::Pinned();
}

absl::StatusOr<std::string> ReadTcpAddress(const Yaml& value) {
  SEPSET_ASSIGN_OR_RETURN(std::string address, value.Address());
  if (!IsTcp(address)) return value.Error("expected HOST:PORT, not a Unix socket");
  return address;
}

// KB, MB and so on are powers of 1000; K, Ki, KiB and so on are powers of 1024.
absl::StatusOr<double> ReadBytes(const Yaml& value) {
  SEPSET_ASSIGN_OR_RETURN(const std::string text, value.Text());
  const std::string folded = Fold(text);
  const size_t unit_start = folded.find_last_of("0123456789") + 1;
  const std::string_view unit = Trim(std::string_view(folded).substr(unit_start));
  double scale = unit.empty() || unit == "b" ? 1 : 0;
  if (const size_t power = std::string_view("kmgt").find(unit.substr(0, 1));
      scale == 0 && power != std::string_view::npos) {
    const std::string_view suffix = unit.substr(1);
    if (suffix == "b") scale = std::pow(1000.0, power + 1);
    if (suffix.empty() || suffix == "i" || suffix == "ib") scale = std::pow(1024.0, power + 1);
  }
  const double bytes = scale * ParseNumber(folded.substr(0, unit_start)).value_or(0);
  if (bytes >= 1 && std::isfinite(bytes)) return bytes;
  return value.Error("expected a size such as 512MiB or 1.5GB, not {}", Quoted(text));
}

absl::Status ReadNeighbours(const Yaml& section, AgentConfig& config) {
  SEPSET_ASSIGN_OR_RETURN(const auto entries, section.Entries());
  for (const auto& [name, entry] : entries) {
    SEPSET_RETURN_IF_ERROR(entry.Locate(CheckAgentName(name)));
    if (name == config.name) return entry.Error("{} cannot be its own neighbour", name);
    SEPSET_RETURN_IF_ERROR(entry.CheckKeys({"address", "certificate", "shared"}));
    AgentConfig::Neighbour& neighbour = config.neighbours[name];
    SEPSET_ASSIGN_OR_RETURN(neighbour.address, entry["address"].Address());
    SEPSET_ASSIGN_OR_RETURN(
        neighbour.certificates,
        ReadPinned(entry["certificate"], fmt::format("the certificate of {}", name),
                   IsTcp(config.listen) || IsTcp(neighbour.address)));
    if (!entry["shared"].present()) {
      return entry.Error("{} needs \"shared\", the variables that it may learn about", name);
    }
    SEPSET_ASSIGN_OR_RETURN(neighbour.shared, entry["shared"].Names());
  }
  return absl::OkStatus();
}

absl::Status ReadConsent(const Yaml& section, Policy::Consent& consent) {
  SEPSET_RETURN_IF_ERROR(
      section.CheckKeys({"published_method", "owner_overrides", "batches", "log_evidence"}));
  SEPSET_RETURN_IF_ERROR(ReadFlag(section["log_evidence"], consent.log_evidence));
  SEPSET_RETURN_IF_ERROR(ReadFlag(section["published_method"], consent.published_method));
  SEPSET_RETURN_IF_ERROR(ReadFlag(section["owner_overrides"], consent.owner_overrides));
  return ReadFlag(section["batches"], consent.batches);
}

absl::Status ReadOwner(const Yaml& section, const fs::path& folder, AgentConfig& config) {
  SEPSET_RETURN_IF_ERROR(section.CheckKeys({"socket", "listen", "certificate"}));
  AgentConfig::Owner& owner = config.owner;
  owner.socket = config.state.value_or(folder) / (config.name + ".sock");
  if (section["socket"].present()) {
    SEPSET_ASSIGN_OR_RETURN(owner.socket, section["socket"].Path());
  }
  if (owner.socket.native().size() >= sizeof(sockaddr_un::sun_path)) {
    return section["socket"].Error(
        "the owner's socket, {}, is longer than the {} bytes that a socket's path may have; choose "
        "another with `owner: {{socket: PATH}}`",
        owner.socket.string(), sizeof(sockaddr_un::sun_path) - 1);
  }
  if (config.listen == "unix:" + owner.socket.string()) {
    return section["socket"].Error("the owner's socket cannot also be the \"listen\" address");
  }
  if (section["listen"].present()) {
    SEPSET_ASSIGN_OR_RETURN(owner.listen, ReadTcpAddress(section["listen"]));
  }
  SEPSET_ASSIGN_OR_RETURN(
      owner.certificates,
      ReadPinned(section["certificate"], "the owner's certificate", IsTcp(owner.listen)));
  return absl::OkStatus();
}

// Call this after the addresses have been read, since only TCP needs keys and certificates.
absl::Status ReadIdentities(const Yaml& file, AgentConfig& config) {
  bool tcp = IsTcp(config.listen) || IsTcp(config.owner.listen);
  for (const auto& [name, neighbour] : config.neighbours) tcp |= IsTcp(neighbour.address);
  SEPSET_ASSIGN_OR_RETURN(config.key, ReadTlsFile(file["key"], "\"key\"", tcp));
  SEPSET_ASSIGN_OR_RETURN(config.certificate,
                          ReadTlsFile(file["certificate"], "\"certificate\"", tcp));
  if (config.key.empty() != config.certificate.empty()) {
    return file.Error("give both \"key\" and \"certificate\", or neither");
  }
  SEPSET_RETURN_IF_ERROR(file["coordinator"].CheckKeys({"certificate"}));
  SEPSET_ASSIGN_OR_RETURN(config.coordinator_certificates,
                          ReadPinned(file["coordinator"]["certificate"],
                                     "the coordinator's certificate", IsTcp(config.listen)));
  return absl::OkStatus();
}

absl::Status ReadRuntimeSettings(const Yaml& file, AgentConfig& config) {
  SEPSET_RETURN_IF_ERROR(ReadFlag(file["live"], config.live));
  if (!IsOff(file["metrics"], "off")) {
    SEPSET_ASSIGN_OR_RETURN(config.metrics, ReadTcpAddress(file["metrics"]));
  }
  if (const Yaml threads = file["threads"]; threads.present()) {
    config.threads = ParseCount(threads.Text().value_or("")).value_or(-1);
    if (config.threads < 0 || config.threads > kMaxThreads) {
      return threads.Error("\"threads\" must be a whole number from 0 to {}", kMaxThreads);
    }
  }
  if (file["memory_limit"].present()) {
    SEPSET_ASSIGN_OR_RETURN(config.memory_limit_bytes, ReadBytes(file["memory_limit"]));
  }
  const Yaml log = file["log"];
  SEPSET_RETURN_IF_ERROR(log.CheckKeys({"level", "format"}));
  SEPSET_RETURN_IF_ERROR(
      ReadChoice(log["level"], {"debug", "info", "warning", "error", "off"}, config.log.level));
  return ReadChoice(log["format"], {"text", "json"}, config.log.format);
}

}  // namespace

absl::StatusOr<AgentConfig> ReadAgentConfig(const fs::path& path) {
  SEPSET_ASSIGN_OR_RETURN(const Yaml file, Yaml::Load(path));
  if (file["agents"].present() && !file["name"].present()) {
    return file["agents"].Error(
        "this is a system file, not an agent's config; give it as --system, with --agent");
  }
  SEPSET_RETURN_IF_ERROR(file.CheckKeys(
      {"name", "model", "listen", "key", "certificate", "coordinator", "neighbours", "consent",
       "events", "owner", "state", "live", "metrics", "threads", "memory_limit", "log"}));
  AgentConfig config;
  SEPSET_ASSIGN_OR_RETURN(config.name, file["name"].Text());
  SEPSET_RETURN_IF_ERROR(file["name"].Locate(CheckAgentName(config.name)));
  SEPSET_ASSIGN_OR_RETURN(config.model, file["model"].Path());
  SEPSET_ASSIGN_OR_RETURN(config.listen, file["listen"].Address());

  const fs::path folder = fs::absolute(path).parent_path();
  if (!file["state"].present()) {
    config.state = folder / (config.name + ".state");
  } else if (!IsOff(file["state"], "none")) {
    SEPSET_ASSIGN_OR_RETURN(config.state, file["state"].Path());
  }
  SEPSET_RETURN_IF_ERROR(ReadNeighbours(file["neighbours"], config));
  SEPSET_RETURN_IF_ERROR(ReadConsent(file["consent"], config.consent));
  SEPSET_ASSIGN_OR_RETURN(config.events, file["events"].Names());
  SEPSET_RETURN_IF_ERROR(ReadOwner(file["owner"], folder, config));
  SEPSET_RETURN_IF_ERROR(ReadIdentities(file, config));
  SEPSET_RETURN_IF_ERROR(ReadRuntimeSettings(file, config));
  return config;
}

Policy PolicyOf(const AgentConfig& config) {
  Policy policy{.consent = config.consent, .events = config.events};
  for (const auto& [name, neighbour] : config.neighbours) policy.shared[name] = neighbour.shared;
  return policy;
}

}  // namespace sepset
