#include "common/cli/interpretation_format.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <vector>

#include "common/base/text.h"
#include "common/cli/csv_format.h"
#include "common/cli/health_format.h"
#include "common/cli/json.h"

namespace sepset {

Remarks DescribeCoverage(const v1::Coverage& coverage) {
  std::vector<std::string> members;
  std::vector<std::string> phrases;
  for (const v1::Source& source : coverage.sources()) {
    std::string details;
    std::string phrase = Printable(source.agent());
    const double age = source.age_seconds();
    if (source.has_as_of()) {
      details = R"(, "as_of": )" + JsonTime(source.as_of());
      phrase += fmt::format(" ({:.1f} s old{})", age,
                            source.holds_back() ? ", small changes held back" : "");
    }
    if (source.holds_back()) details += R"(, "holds_back": true)";
    members.push_back(fmt::format(R"({}: {{"age_seconds": {:.3f}{}}})", JsonString(source.agent()),
                                  age, details));
    phrases.push_back(std::move(phrase));
  }
  const std::string missing = Printable(absl::StrJoin(coverage.missing(), ", "));
  return {
      .json = fmt::format(R"(, "exact": {}, "rests_on": {{{}}}, "missing": {})", coverage.exact(),
                          absl::StrJoin(members, ", "), JsonArray(coverage.missing(), JsonString)),
      .text = fmt::format("{}: rests on the data of {}{}.\n",
                          coverage.exact() ? "Exact" : "APPROXIMATE", absl::StrJoin(phrases, ", "),
                          missing.empty() ? "" : "; lacks that of " + missing),
      .csv = ',' + CsvText(missing)};
}

Remarks DescribeInterpretation(EventStates events, double probability) {
  const std::string members = JsonList(events, [](const auto& event) {
    return JsonString(event.first) + ": " + JsonString(event.second);
  });
  Remarks remarks{.json =
                      fmt::format(R"(, "interpretation": {{{}}}, "interpretation_probability": {})",
                                  members, probability)};
  if (!events.empty()) remarks.text = fmt::format("Most probable ({:.4g}):", probability);
  for (const auto& [event, state] : events) {
    remarks.text += fmt::format(" {}={}", Printable(event), Printable(state));
    remarks.csv += ',' + CsvText(state);
  }
  if (!events.empty()) remarks.text += '\n';
  remarks.csv += fmt::format(",{}", probability);
  return remarks;
}

}  // namespace sepset
