// The variables of a whole system, for a coordinator that owns every agent.
#pragma once

#include <string>
#include <vector>

#include "common/cli/answer_format.h"
#include "common/model/vocabulary.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// Counts a shared variable once, with the states of the copy whose table counts. Variables keep
// the order of the agents and their models.
class Catalogue {
 public:
  struct Copy {
    int agent = 0;
    VariableId variable = 0;  // In that agent's model.
  };
  // For each agent, some of its variables.
  using Selection = std::vector<std::vector<VariableId>>;

  // Of compiled agents.
  explicit Catalogue(std::vector<v1::DescribeResponse> agents);

  const std::vector<v1::DescribeResponse>& agents() const { return agents_; }
  const Vocabulary& vocabulary() const { return vocabulary_; }
  // The copy whose table counts, which is where evidence is entered.
  const Copy& home(VariableId variable) const { return homes_[variable]; }

  const std::vector<Copy>& copies(VariableId variable) const { return copies_[variable]; }

  // Every copy of the variables named, or of all if none is. An event is left to the agent named
  // with it, or else to those that decide it, unless it is named and none does.
  absl::StatusOr<Selection> Select(const std::vector<std::string>& names) const;
  std::vector<Reported> Report(const Selection& selection) const;
  // For output that does not go agent by agent: leaves only the homes in `selection`, and reports
  // them by names that tell them apart.
  std::vector<Reported> ReportOnce(Selection& selection) const;

 private:
  std::vector<Copy> CopiesMeant(VariableId id, std::string_view name) const;

  std::vector<v1::DescribeResponse> agents_;
  std::vector<std::vector<Copy>> copies_;
  std::vector<Copy> homes_;
  Vocabulary vocabulary_;
};

}  // namespace sepset
