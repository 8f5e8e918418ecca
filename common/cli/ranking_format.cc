#include "common/cli/ranking_format.h"

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/cli/csv_format.h"
#include "common/cli/json.h"
#include "common/cli/table.h"

namespace sepset {
namespace {

Json RankingJson(const std::vector<Ranked>& ranking, const char* value_key) {
  Json places = Json::array();
  for (const auto& [variable, value] : ranking) {
    places.push_back({{"variable", variable}, {value_key, value}});
  }
  return places;
}

template <typename Show>
std::string RankingTable(const std::vector<Ranked>& ranking, int top, const std::string& heading,
                         Show show) {
  const size_t shown = FirstPlaces(ranking, top).size();
  Table table({{"variable"}, {heading}});
  for (size_t i = 0; i < shown; ++i) table.AddRow({ranking[i].variable, show(ranking[i].value)});
  if (shown == ranking.size()) return table.ToString();
  return fmt::format("{}and {} more (--top 0 shows all)\n", table.ToString(),
                     ranking.size() - shown);
}

}  // namespace

std::vector<Option> RankingFlags::RankingOptions(std::vector<Option> own) {
  own.push_back({"--among", &among, "A variable to take part in a ranking (default: all)", "VAR"});
  own.push_back({"--top", &top, "How many places of a ranking to show; 0 is all (default: 10)"});
  return own;
}

std::span<const Ranked> FirstPlaces(std::span<const Ranked> ranking, int top) {
  return top == 0 || top > ranking.size() ? ranking : ranking.first(top);
}

Remarks FormatRankings(const Rankings& rankings, int top) {
  Remarks remarks;
  if (!rankings.faults.empty()) {
    remarks.json += JsonMembers({{"ranking", RankingJson(rankings.faults, "probability")}});
    remarks.text +=
        RankingTable(rankings.faults, top, fmt::format("P({})", rankings.state), ProbabilityBar);
  }
  if (!rankings.tests) return remarks;
  const auto& [target_bits, tests] = *rankings.tests;
  remarks.json +=
      JsonMembers({{"target_bits", target_bits}, {"tests", RankingJson(tests, "bits")}});
  if (!remarks.text.empty()) remarks.text += '\n';
  remarks.text += Printable(fmt::format("Uncertainty about {}: {:.4f} bits",
                                        fmt::join(rankings.targets, ", "), target_bits));
  remarks.text += '\n';
  remarks.text += tests.empty() ? "No variable is left to observe.\n"
                                : RankingTable(tests, top, "expected bits",
                                               [](double x) { return fmt::format("{:.4f}", x); });
  return remarks;
}

std::string RankingsCsv(const Rankings& rankings) {
  std::string csv = "measure,variable,value\n";
  const auto append = [&](std::string_view measure, const std::vector<Ranked>& ranking) {
    for (const auto& [variable, value] : ranking) {
      csv += fmt::format("{},{},{}\n", measure, CsvText(variable), value);
    }
  };
  append("probability", rankings.faults);
  if (rankings.tests) append("bits", rankings.tests->tests);
  return std::string(CsvMark(csv)) + csv;
}

}  // namespace sepset
