#include "coordinator/commands/system_flags.h"
#include "coordinator/cluster/daemon_fleet.h"

#include <utility>

namespace sepset {

std::vector<Option> SystemFlags::Options(std::vector<Option> own) {
  own.insert(
      own.begin(),
      {.name = "FILE", .target = &file, .help = "A system file, or one model", .required = true});
  own.push_back({"--key", &key,
                 "The coordinator's key, for agents on TCP (default: coordinator.key beside FILE)",
                 "FILE"});
  own.push_back({"--certificate", &certificate,
                 "Its certificate (default: the key's name, with .crt)", "FILE"});
  own.push_back({"--timeout", &timeout, "How long any one step may take (default: 10m)"});
  return own;
}

std::vector<Option> SystemFlags::StartOptions(std::vector<Option> own) {
  own.push_back({"--in-process", &in_process, "Run the agents in this process, not as daemons"});
  own.push_back({"--threads", &threads, "How many threads to compute on (default: every core)"});
  return Options(std::move(own));
}

Fleet::Options SystemFlags::FleetOptions() const {
  Fleet::Options options{file, in_process, threads, key, certificate, timeout};
  if (key.empty()) options.key = options.file.parent_path() / kCoordinatorKey;
  if (certificate.empty()) (options.certificate = options.key).replace_extension(".crt");
  return options;
}

absl::StatusOr<std::unique_ptr<Fleet>> SystemFlags::Attach(bool must_be_current) const {
  SEPSET_ASSIGN_OR_RETURN(Topology system, ReadStandingSystem(file));
  Fleet::Options options = FleetOptions();
  options.must_be_current = must_be_current;
  return AttachFleet(std::move(system), options);
}

std::vector<Option> CompileFlags::MethodOptions(std::vector<Option> own) {
  own.push_back({.name = "--method",
                 .target = &method,
                 .help = "How to triangulate (default: minimal)",
                 .choices = {"minimal", "published"}});
  own.push_back({"--root", &root, "The agent that leads (default: a central one)", "AGENT"});
  return own;
}

CompileOptions CompileFlags::Compilation(CompileOptions::Goal goal, Progress& progress) const {
  return {.goal = goal,
          .method = method == "published" ? v1::METHOD_PUBLISHED : v1::METHOD_MINIMAL,
          .on_step = [&progress](std::string_view step) { progress.Set(step); }};
}

}  // namespace sepset
