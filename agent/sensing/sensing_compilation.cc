#include "agent/sensing/sensing_compilation.h"

#include <utility>

#include "agent/sensing/describe_field.h"
#include "agent/sensing/interpreter.h"

namespace sepset {
namespace {

class BuiltField : public BuiltCompilation {
 public:
  // If `field` is null, CompileEngine makes it.
  BuiltField(Structure structure, std::shared_ptr<Field> field)
      : structure_(std::move(structure)), field_(std::move(field)) {}

  const Structure& structure() const override { return structure_; }

  absl::Status CompileEngine(const std::stop_token& stop) override {
    if (field_ != nullptr) return absl::OkStatus();
    SEPSET_ASSIGN_OR_RETURN(field_, Field::Compile(structure_.neighbourhood, stop));
    return absl::OkStatus();
  }

  std::shared_ptr<InferenceMode> Start(const InferenceInputs& inputs) const override {
    return std::make_shared<Interpreter>(field_, inputs);
  }

 private:
  const Structure structure_;
  std::shared_ptr<Field> field_;
};

class PendingField : public PendingCompilation {
 public:
  explicit PendingField(std::shared_ptr<Field> field)
      : PendingCompilation(field->neighbourhood().name()), field_(std::move(field)) {}

  absl::Status Verify(const CallContext& context) override {
    return field_->Verify(context.deadline);
  }

  absl::StatusOr<std::shared_ptr<BuiltCompilation>> Build(const CallContext& context,
                                                          const v1::BuildRequest&) override {
    SEPSET_RETURN_IF_ERROR(CheckNotStopped(context.stop));
    const Neighbourhood& neighbourhood = field_->neighbourhood();
    // The events' tables are the prior. Every station must have the same, so they count as tied.
    Structure structure{
        .neighbourhood = field_->shared_neighbourhood(),
        .uses_own_table = std::vector<bool>(neighbourhood.model().variables.size(), true),
        .tied = neighbourhood.shared()};
    return std::make_shared<BuiltField>(std::move(structure), field_);
  }

  bool IsForField(uint64_t digest) const override { return digest == field_->settings().field(); }

  absl::Status ComparePriors(const CallContext& context, const v1::ComparePriorsRequest& request,
                             v1::ComparePriorsResponse* response) override {
    return field_->Answer(context.caller, request, response);
  }

  bool may_hold_engine() const override { return true; }

  void Describe(const v1::DescribeRequest& request, v1::DescribeResponse* response) const override {
    DescribeField(*field_, request, response);
  }

 private:
  const std::shared_ptr<Field> field_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<PendingCompilation>> BeginSensingCompilation(
    std::shared_ptr<const Neighbourhood> neighbourhood, const std::stop_token& stop) {
  SEPSET_ASSIGN_OR_RETURN(auto field, Field::Compile(std::move(neighbourhood), stop));
  return std::make_shared<PendingField>(std::move(field));
}

std::shared_ptr<BuiltCompilation> RebuildSensingCompilation(Structure structure) {
  return std::make_shared<BuiltField>(std::move(structure), nullptr);
}

}  // namespace sepset
