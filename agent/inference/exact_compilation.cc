#include "agent/inference/exact_compilation.h"

#include <utility>

#include "agent/compile/compilation.h"
#include "agent/inference/describe.h"
#include "agent/inference/exact_inference.h"
#include "common/base/mutex.h"
#include "common/graph/triangulation.h"

namespace sepset {
namespace {

class BuiltSubnet : public BuiltCompilation {
 public:
  explicit BuiltSubnet(std::shared_ptr<Subnet> subnet) : subnet_(std::move(subnet)) {}

  const Structure& structure() const override { return subnet_->structure(); }

  absl::Status CompileEngine(const std::stop_token& stop) override {
    return subnet_->CompileEngine(stop);
  }

  std::shared_ptr<InferenceMode> Start(const InferenceInputs& inputs) const override {
    if (subnet_->model().kind == Model::Kind::kBareGraph) {
      return std::make_shared<TriangulatedGraph>(subnet_);
    }
    return std::make_shared<ExactInference>(subnet_, inputs);
  }

 private:
  // A bare graph answers nothing, but its trees can be described.
  class TriangulatedGraph : public InferenceMode {
   public:
    explicit TriangulatedGraph(std::shared_ptr<const Subnet> subnet)
        : InferenceMode(subnet->neighbourhood().name(),
                        NoProbabilities(subnet->neighbourhood().name())),
          subnet_(std::move(subnet)) {}

    void Describe(const v1::DescribeRequest& request,
                  v1::DescribeResponse* response) const override {
      DescribeSubnet(*subnet_, request, response);
    }

   private:
    const std::shared_ptr<const Subnet> subnet_;
  };

  const std::shared_ptr<Subnet> subnet_;
};

class PendingSubnet : public PendingCompilation {
 public:
  explicit PendingSubnet(std::shared_ptr<const Neighbourhood> neighbourhood)
      : PendingCompilation(neighbourhood->name()), steps_(std::move(neighbourhood)) {}

  absl::Status Verify(const CallContext& context) override { return steps_.Verify(context); }

  absl::Status Triangulate(const CallContext& context, v1::TriangulateResponse* response) override {
    SEPSET_ASSIGN_OR_RETURN(const int rounds, steps_.Triangulate(context));
    response->set_rounds(rounds);
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<BuiltCompilation>> Build(
      const CallContext& context, const v1::BuildRequest& request) override {
    const double cases = request.expected_cases() > 0 ? request.expected_cases() : kThorough;
    SEPSET_ASSIGN_OR_RETURN(Structure structure, steps_.Finish(cases, context.stop));
    const auto subnet = std::make_shared<Subnet>(std::move(structure), cases);
    const MutexLock lock(mutex_);
    subnet_ = subnet;
    return std::make_shared<BuiltSubnet>(subnet);
  }

  absl::Status Answer(const CallContext& context, const CompileCall& any_call) override {
    const auto answer = [&](const auto& call) {
      return steps_.neighbourhood().Serve(
          context.caller, call.request->compilation(), *call.request, *call.response,
          [&](int link) { return steps_.Answer(link, *call.request, call.response, context); });
    };
    return std::visit(answer, any_call);
  }

  bool may_hold_engine() const override { return subnet() != nullptr; }

  void AddStatus(v1::GetStatusResponse* status) const override { steps_.Report(status); }

  void Describe(const v1::DescribeRequest& request, v1::DescribeResponse* response) const override {
    if (const auto built = subnet()) DescribeSubnet(*built, request, response);
    if (std::string cause = steps_.private_failure(); !cause.empty()) {
      response->set_private_failure(std::move(cause));
    }
  }

 private:
  std::shared_ptr<const Subnet> subnet() const {
    const MutexLock lock(mutex_);
    return subnet_;
  }

  Compilation steps_;
  mutable Mutex mutex_;
  std::shared_ptr<const Subnet> subnet_ ABSL_GUARDED_BY(mutex_);  // Null until Build.
};

}  // namespace

std::shared_ptr<PendingCompilation> BeginExactCompilation(
    std::shared_ptr<const Neighbourhood> neighbourhood) {
  return std::make_shared<PendingSubnet>(std::move(neighbourhood));
}

std::shared_ptr<BuiltCompilation> RebuildExactCompilation(Structure structure) {
  return std::make_shared<BuiltSubnet>(std::make_shared<Subnet>(std::move(structure)));
}

}  // namespace sepset
