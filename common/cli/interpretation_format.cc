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
  Json sources = Json::object();
  std::vector<std::string> phrases;
  for (const v1::Source& source : coverage.sources()) {
    std::string phrase = Printable(source.agent());
    const double age = source.age_seconds();
    Json details = Json::object();
    details["age_seconds"] = JsonFixed(age, 3);
    if (source.has_as_of()) {
      details["as_of"] = JsonTime(source.as_of());
      phrase += fmt::format(" ({:.1f} s old{})", age,
                            source.holds_back() ? ", small changes held back" : "");
    }
    if (source.holds_back()) details["holds_back"] = true;
    AddMember(sources, source.agent(), std::move(details));
    phrases.push_back(std::move(phrase));
  }
  const std::string missing = Printable(absl::StrJoin(coverage.missing(), ", "));
  return {.json = JsonMembers({{"exact", coverage.exact()},
                               {"rests_on", std::move(sources)},
                               {"missing", coverage.missing()}}),
          .text = fmt::format(
              "{}: rests on the data of {}{}.\n", coverage.exact() ? "Exact" : "APPROXIMATE",
              absl::StrJoin(phrases, ", "), missing.empty() ? "" : "; lacks that of " + missing),
          .csv = ',' + CsvText(missing)};
}

// This runs for every case of a batch, so it writes its JSON by hand.
Remarks DescribeInterpretation(EventStates events, double probability) {
  const std::string members = absl::StrJoin(events, ", ", [](std::string* out, const auto& event) {
    *out += JsonString(event.first) + ": " + JsonString(event.second);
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
