#include <fmt/format.h>

#include "agent/config/config.h"
#include "common/base/clock.h"
#include "common/base/output_file.h"
#include "common/base/text.h"
#include "common/grpc/grpc_transport.h"
#include "common/topology/agent_graph.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/system_flags.h"
#include "coordinator/drawing/dot.h"
#include "coordinator/drawing/graphviz.h"
#include "coordinator/fleet/in_process_fleet.h"

namespace sepset {
namespace {

std::vector<std::string> DrawingFormats() { return {"dot", "svg", "png", "pdf"}; }

struct DrawFlags : CompileFlags {
  std::string config;
  std::string agent;
  std::string view;
  std::string format;
  std::string out;
};

v1::DescribeRequest StructureRequest() {
  v1::DescribeRequest request;
  request.set_structure(true);
  return request;
}

// Asks a vendor's own running agent for its structure, on the owner's socket.
absl::StatusOr<v1::DescribeResponse> DescribeDaemon(const DrawFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const AgentConfig config, ReadAgentConfig(flags.config));
  const Endpoints endpoints = {{config.name, {"unix:" + config.owner.socket.string()}}};
  SEPSET_ASSIGN_OR_RETURN(const auto owner,
                          GrpcTransport::Create({Caller::Role::kOwner}, endpoints, std::nullopt));
  v1::DescribeResponse agent;
  SEPSET_RETURN_IF_ERROR(
      owner->CallOne(config.name, StructureRequest(), &agent, SteadyNow() + flags.timeout));
  if (agent.has_structure()) return agent;
  return FailedPrecondition("{} has no trees yet; the coordinator must run `sepset compile`",
                            config.name);
}

// Triangulates the system's models in this process, and returns the chosen agent's structure.
absl::StatusOr<v1::DescribeResponse> DescribeModel(const DrawFlags& flags, const Topology& system) {
  if (!system.local()) {
    return PermissionDenied(
        "the agents of {} belong to their vendors, who alone can draw them, with `sepset draw "
        "--config agent.yaml`",
        flags.file);
  }
  int agent = 0;
  if (!flags.agent.empty()) {
    SEPSET_ASSIGN_OR_RETURN(agent, AgentGraph(system).Find(flags.agent));
  } else if (system.agents.size() > 1) {
    return InvalidArgument("say whose graph to draw, with --agent");
  }
  SEPSET_ASSIGN_OR_RETURN(const RootedTree tree, RootHypertree(system, flags.root));
  SEPSET_ASSIGN_OR_RETURN(const auto fleet, StartInProcess(system, {.timeout = flags.timeout}));
  Progress progress;
  SEPSET_RETURN_IF_ERROR(
      CompileSystem(*fleet, tree, flags.Compilation(CompileOptions::Goal::kTrees, progress))
          .status());
  return fleet->CallOne<v1::DescribeResponse>(*fleet->owner(), agent, StructureRequest());
}

absl::StatusOr<std::string> DotOf(const DrawFlags& flags) {
  if (flags.file.empty() == flags.config.empty()) {
    return InvalidArgument("give either a system file or a model, or else --config");
  }
  v1::DescribeResponse agent;
  if (flags.config.empty()) {
    SEPSET_ASSIGN_OR_RETURN(const Topology system, ReadStandingSystem(flags.file));
    const bool whole = flags.view.empty() && flags.agent.empty() && system.agents.size() > 1;
    if (whole || flags.view == "hypertree") return DrawHypertree(system);
    SEPSET_ASSIGN_OR_RETURN(agent, DescribeModel(flags, system));
  } else if (flags.view == "hypertree") {
    return InvalidArgument("an agent knows only its own links; draw the system file instead");
  } else {
    SEPSET_ASSIGN_OR_RETURN(agent, DescribeDaemon(flags));
  }
  if (flags.view == "junction") return DrawJunctionTree(agent);
  return flags.view == "linkage" ? DrawLinkageTrees(agent) : DrawMoralGraph(agent);
}

absl::StatusOr<std::string> DrawingFormat(const DrawFlags& flags) {
  if (!flags.format.empty()) return flags.format;
  const std::string extension = Fold(std::filesystem::path(flags.out).extension().string());
  if (flags.out.empty() || extension == ".gv") return "dot";
  for (const std::string& format : DrawingFormats()) {
    if (extension == '.' + format) return format;
  }
  return InvalidArgument("{} must end in one of .{}, or else give --format", flags.out,
                         fmt::join(DrawingFormats(), ", ."));
}

absl::Status Draw(const DrawFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const std::string format, DrawingFormat(flags));
  SEPSET_ASSIGN_OR_RETURN(std::string drawing, DotOf(flags));
  if (format != "dot") {
    SEPSET_ASSIGN_OR_RETURN(drawing, Render(drawing, format));
  }
  if (!flags.out.empty()) return WriteText(flags.out, drawing);
  Print(drawing);
  return absl::OkStatus();
}

}  // namespace

Command DrawCommand() {
  auto flags = std::make_shared<DrawFlags>();
  return {
      .name = "draw",
      .summary = "Draw the hypertree, or the graphs and trees of an agent that you own",
      .examples = {"sepset draw system.yaml --out system.svg",
                   "sepset draw system.yaml --agent pump --view junction --out pump.svg",
                   "sepset draw --config agent.yaml --view linkage"},
      .options = flags->MethodOptions(
          {{"FILE", &flags->file, "A system file, or one model"},
           {"-c,--config", &flags->config, "Or the configuration of your running agent", "FILE"},
           {"--agent", &flags->agent, "Which agent of the system file", "NAME"},
           {.name = "--view",
            .target = &flags->view,
            .help = "What to draw (default: a system's hypertree, or an agent's moral graph)",
            .choices = {"hypertree", "moral", "junction", "linkage"}},
           {"-o,--out", &flags->out, "Where to write (default: standard output)", "FILE"},
           {.name = "--format",
            .target = &flags->format,
            .help = "All but dot need Graphviz (default: as --out ends, or dot)",
            .choices = DrawingFormats()}}),
      .run = [flags] { return Draw(*flags); }};
}

}  // namespace sepset
