#include "tests/fuzz/faulty_peers.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <set>

#include "library/batcher.h"
#include "sepset/v1/peer.pb.h"
#include "tests/fuzz/message_edits.h"
#include "tests/fuzz/support.h"

namespace sepset::fuzz {
namespace {

using testing::Simulation;
using testing::Vendors;

constexpr int kSystems = 8;
constexpr size_t kMostFaults = 24;
constexpr int kMostCalls = 10'000;
constexpr std::string_view kPrivate = "private";

struct Fault {
  enum Kind { kEditRequest, kEditResponse, kDrop, kLoseResponse, kInject, kInjectEdited, kKinds };
  // It strikes the `turn`th call of one method.
  uint8_t method;
  uint8_t turn;
  uint8_t kind;
  uint8_t injected;  // Which request of this run, or of the clean one, is delivered first.
  Edit edit;
};

struct Sent {
  std::string from;
  std::string to;
  std::shared_ptr<const Message> request;
};

// A system, and its run without faults.
struct Baseline {
  struct Method {
    const google::protobuf::Descriptor* request;
    int calls = 0;
  };

  Vendors vendors;
  Words words;
  std::vector<Sent> requests;
  std::vector<Method> methods;
  std::vector<absl::StatusOr<v1::QueryResponse>> answers;
};

std::shared_ptr<Message> CopyOf(const Message& message) {
  std::shared_ptr<Message> copy(message.New());
  copy->CopyFrom(message);
  return copy;
}

// The compilation's number is new in each run.
void SetCompilation(Message& request, uint64_t compilation) {
  const auto& type = *request.GetDescriptor();
  const auto& reflection = *request.GetReflection();
  if (const auto* scope = type.FindFieldByName("scope")) {
    SetCompilation(*reflection.MutableMessage(&request, scope), compilation);
  } else if (const auto* field = type.FindFieldByName("compilation")) {
    reflection.SetUInt64(&request, field, compilation);
  }
}

void RequireDiscreet(const std::string& text) { Require(text.find(kPrivate) == text.npos, text); }

void RequireSound(const absl::StatusOr<v1::QueryResponse>& answer) {
  if (!answer.ok()) return RequireReadable(answer.status());
  for (const v1::Marginal& marginal : answer->marginals()) {
    const auto& probabilities = marginal.probabilities();
    const double sum = std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
    Require(std::ranges::min(probabilities) >= 0 && std::abs(sum - 1) < 1e-6, "no distribution");
  }
  Require(std::isfinite(answer->log_evidence()));
  // Clients cannot convert a time that JSON refuses.
  for (const v1::Stale& stale : answer->stale()) {
    std::string json;
    Require(google::protobuf::util::MessageToJsonString(stale, &json).ok(), "no time");
  }
}

void RequireAlike(const absl::StatusOr<v1::QueryResponse>& a,
                  const absl::StatusOr<v1::QueryResponse>& b) {
  Require(a.status() == b.status(), MessageOf(a.status()) + " / " + MessageOf(b.status()));
  if (!a.ok()) return;
  const auto near = [](double x, double y) { return std::abs(x - y) < 1e-9; };
  const auto alike = [&](const v1::Marginal& x, const v1::Marginal& y) {
    return std::ranges::equal(x.probabilities(), y.probabilities(), near);
  };
  Require(std::ranges::equal(a->marginals(), b->marginals(), alike) &&
          near(a->log_evidence(), b->log_evidence()) && a->stale_size() == b->stale_size());
}

class Run {
 public:
  Run(const Baseline& baseline, std::vector<Fault> faults)
      : baseline_(baseline), faults_(std::move(faults)), system_(baseline.vendors) {
    system_.intercept = [this](const std::string& from, const Call& call, const auto& /*deliver*/) {
      return Intercept(from, call);
    };
  }

  // Any step may fail, and the next is tried all the same.
  void Play(v1::Method method) {
    const bool compiled = system_.Compile({.method = method, .expected_cases = 1}).ok();
    for (int agent = 0; agent < system_.size(); ++agent) {
      const Variable& last = baseline_.vendors.models[agent].variables.back();
      if (!last.states.empty()) system_.Observe(agent, last.name, last.states[0]).IgnoreError();
      if (agent % 2 == 1) continue;
      system_.Communicate(/*explain=*/agent > 0).IgnoreError();
      Answers(/*explain=*/agent > 0);
    }
    if (compiled && baseline_.vendors.models[0].kind == Model::Kind::kNetwork) PlayBatch();
    for (int agent = 0; agent < system_.size(); ++agent) {
      system_.agent(agent).Maintain(absl::InfiniteFuture()).IgnoreError();
    }
    Answers();
  }

  std::vector<absl::StatusOr<v1::QueryResponse>> Recover() {
    faults_.clear();
    const absl::Status status = system_.Compile({.expected_cases = 1}).status();
    Require(status.ok(), MessageOf(status));
    system_.Communicate().IgnoreError();
    return Answers();
  }

  const std::vector<Sent>& requests() const { return requests_; }

 private:
  std::vector<absl::StatusOr<v1::QueryResponse>> Answers(bool explain = false) const {
    std::vector<absl::StatusOr<v1::QueryResponse>> answers;
    answers.reserve(system_.size());
    for (int agent = 0; agent < system_.size(); ++agent) {
      RequireSound(answers.emplace_back(system_.Query(agent, explain)));
    }
    return answers;
  }

  void PlayBatch() const {
    const System system = testing::SystemOver(system_);
    const Catalogue& catalogue = system.impl().catalogue();
    const VariableId last = static_cast<VariableId>(catalogue.vocabulary().entries().size()) - 1;
    const Cases cases{.findings = {{last, 0}, {last, 1}}, .ends = {0, 1, 2}};
    const Batcher batcher(system.impl(), testing::Value(catalogue.Select({})), {}, /*mpe=*/true,
                          {});
    batcher.Answer(cases).IgnoreError();
  }

  absl::Status Intercept(const std::string& from, const Call& call) {
    Require(requests_.size() < kMostCalls, "the agents never stop talking");
    RequireDiscreet(call.request->SerializeAsString());
    requests_.push_back({from, std::string(call.agent), CopyOf(*call.request)});
    const auto* method = call.request->GetDescriptor();
    const int turn = turns_[method]++;
    std::vector<Fault> due;
    std::ranges::copy_if(faults_, std::back_inserter(due), [&](const Fault& fault) {
      const auto& [target, calls] = baseline_.methods[fault.method % baseline_.methods.size()];
      return target == method && fault.turn % (calls + 1) == turn;
    });

    const std::shared_ptr<Message> request = CopyOf(*call.request);
    for (const Fault& fault : due) {
      const int kind = fault.kind % Fault::kKinds;
      if (kind == Fault::kDrop) return Unavailable("{} cannot be reached", call.agent);
      if (kind == Fault::kEditRequest) Apply(fault.edit, baseline_.words, *request);
      if (kind >= Fault::kInject) Inject(fault);
    }
    SEPSET_RETURN_IF_ERROR(Deliver({from, std::string(call.agent), request}, *call.response,
                                   /*suspect=*/!due.empty()));
    for (const Fault& fault : due) {
      const int kind = fault.kind % Fault::kKinds;
      if (kind == Fault::kLoseResponse) return Unavailable("{} cannot be reached", call.agent);
      if (kind == Fault::kEditResponse) Apply(fault.edit, baseline_.words, *call.response);
    }
    return absl::OkStatus();
  }

  void Inject(const Fault& fault) {
    const std::vector<Sent>& source = fault.kind < 128 ? baseline_.requests : requests_;
    Sent sent = source[fault.injected * source.size() / 256];
    const int to = IndexOf(sent.to);
    const std::shared_ptr<Message> request = CopyOf(*sent.request);
    SetCompilation(*request, testing::Value(system_.CallOne<v1::GetStatusResponse>(
                                                system_.control(), to, v1::GetStatusRequest()))
                                 .latest_compilation());
    if (fault.kind % Fault::kKinds == Fault::kInjectEdited) {
      Apply(fault.edit, baseline_.words, *request);
    }
    sent.request = request;
    const std::unique_ptr<Message> response(
        google::protobuf::MessageFactory::generated_factory()
            ->GetPrototype(MethodFor(request->GetDescriptor())->output_type())
            ->New());
    Deliver(sent, *response, /*suspect=*/true).IgnoreError();
  }

  absl::Status Deliver(const Sent& sent, Message& response, bool suspect) {
    const int to = IndexOf(sent.to);
    absl::StatusOr<v1::QueryResponse> before;
    if (suspect) before = system_.Query(to);
    const size_t calls = requests_.size();
    response.Clear();
    absl::Status status = system_.CallAs(sent.from, to, *sent.request, &response);
    RequireDiscreet(status.ok() ? response.SerializeAsString() : MessageOf(status));
    // Once it has called others, what they say may change its answers.
    if (suspect && !status.ok() && requests_.size() == calls) {
      RequireAlike(before, system_.Query(to));
    }
    return status;
  }

  int IndexOf(const std::string& agent) const {
    const std::vector<Topology::Agent>& agents = system_.system().agents;
    return std::ranges::find(agents, agent, &Topology::Agent::name) - agents.begin();
  }

  const Baseline& baseline_;
  std::vector<Fault> faults_;
  Simulation system_;
  std::vector<Sent> requests_;
  std::map<const google::protobuf::Descriptor*, int> turns_;
};

// Marks the private variables' names, and returns every name.
Words MarkAndListNames(Vendors& vendors) {
  std::set<std::string> shared;
  for (const Topology::Link& link : vendors.system.links) {
    shared.insert(link.shared.begin(), link.shared.end());
  }
  if (const auto& sensing = vendors.system.sensing) {
    shared.insert(sensing->events.begin(), sensing->events.end());
  }
  Words words = {{v1::TEXT_KIND_VARIABLE, {shared.begin(), shared.end()}},
                 {v1::TEXT_KIND_STATE, {"s0", "s1", "s2"}}};
  for (size_t agent = 0; agent < vendors.models.size(); ++agent) {
    words[v1::TEXT_KIND_AGENT].push_back(vendors.system.agents[agent].name);
    for (Variable& variable : vendors.models[agent].variables) {
      if (shared.contains(variable.name)) continue;
      variable.name.insert(0, kPrivate);
      words[v1::TEXT_KIND_VARIABLE].push_back(variable.name);
    }
  }
  for (auto& [kind, list] : words) list.insert(list.end(), {"", "other", std::string(300, 'x')});
  return words;
}

Baseline RunClean(Vendors vendors) {
  Baseline baseline{.vendors = std::move(vendors)};
  baseline.words = MarkAndListNames(baseline.vendors);
  Run run(baseline, {});
  run.Play(v1::METHOD_MINIMAL);
  baseline.requests = run.requests();
  baseline.answers = run.Recover();
  for (const Sent& sent : baseline.requests) {
    const auto* method = sent.request->GetDescriptor();
    const auto known = std::ranges::find(baseline.methods, method, &Baseline::Method::request);
    ++(known == baseline.methods.end() ? baseline.methods.emplace_back(Baseline::Method{method})
                                       : *known)
          .calls;
  }
  return baseline;
}

}  // namespace

void RunWithFaults(std::string_view bytes,
                   const std::function<Vendors(std::mt19937&)>& make_system) {
  if (bytes.empty()) return;
  const uint8_t choice = bytes[0];
  static std::array<std::optional<Baseline>, kSystems> baselines;
  std::optional<Baseline>& baseline = baselines[choice % kSystems];
  if (!baseline) {
    std::mt19937 random(choice % kSystems);
    baseline = RunClean(make_system(random));
  }

  std::vector<Fault> faults(std::min((bytes.size() - 1) / sizeof(Fault), kMostFaults));
  for (size_t i = 0; i < faults.size(); ++i) {
    std::memcpy(&faults[i], &bytes[1 + i * sizeof(Fault)], sizeof(Fault));
  }
  Run run(*baseline, std::move(faults));
  run.Play(choice / kSystems % 2 == 0 ? v1::METHOD_MINIMAL : v1::METHOD_PUBLISHED);
  // It takes as long as all the rest, so only some runs do it.
  if (choice < 192) return;
  const auto answers = run.Recover();
  for (size_t agent = 0; agent < answers.size(); ++agent) {
    RequireAlike(answers[agent], baseline->answers[agent]);
  }
}

}  // namespace sepset::fuzz
