#include "coordinator/report/report.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/base/text.h"
#include "coordinator/drawing/dot.h"
#include "coordinator/drawing/graphviz.h"
#include "coordinator/report/page.h"

namespace sepset {
namespace {

// Beyond this, the drawing is too small to read and slow to lay out.
constexpr size_t kMaxAgentsDrawn = 200;

std::string Html(std::string_view text) {
  return absl::StrReplaceAll(Printable(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string HtmlList(const std::vector<std::string>& names) {
  return Html(fmt::to_string(fmt::join(names, ", ")));
}

// Only a certainty shows as 0% or 100%.
std::string Percent(double probability) {
  if (probability == 0) return "0%";
  if (probability > 1 - 1e-12) return "100%";
  if (probability < 0.0005) return "&lt;0.1%";
  return probability > 0.9995 ? "&gt;99.9%" : fmt::format("{:.1f}%", 100 * probability);
}

std::string Bar(std::string_view kind, double share) {
  return fmt::format(R"(<i class="{}" style="width:{:.1f}%"></i>)", kind, 100 * share);
}

std::string Section(std::string_view id, std::string_view heading, std::string_view body) {
  return fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, heading, body);
}

absl::StatusOr<std::string> TopologySection(const Topology& system) {
  if (system.links.empty()) {
    return Section("topology", "Topology",
                   fmt::format("<p>One agent, {}.</p>", Html(system.agents.front().name)));
  }
  std::string figure;
  if (system.agents.size() <= kMaxAgentsDrawn) {
    const absl::StatusOr<std::string> svg = Render(DrawHypertree(system), "svg");
    if (!absl::IsNotFound(svg.status())) SEPSET_RETURN_IF_ERROR(svg.status());
    if (const size_t start = svg.ok() ? svg->find("<svg") : 0; svg.ok() && start < svg->size()) {
      figure = fmt::format("<figure>{}</figure>", svg->substr(start));
    }
  }
  std::string rows;
  for (const Topology::Link& link : system.links) {
    rows +=
        fmt::format("<tr><th>{} – {}<td>{}\n", Html(link.a), Html(link.b), HtmlList(link.shared));
  }
  return Section("topology", "Topology",
                 fmt::format("{}<details{}><summary>The variables on each link</summary>"
                             "<table>{}</table></details>",
                             figure, figure.empty() ? " open" : "", rows));
}

std::string StateItem(const Vocabulary& vocabulary, VariableId variable, int state) {
  return fmt::format("<li>{} = <b>{}</b></li>\n", Html(vocabulary.Label(variable)),
                     Html(vocabulary.entries()[variable].states[state]));
}

std::vector<bool> ObservedVariables(const Report& report) {
  std::vector<bool> observed(report.vocabulary.entries().size());
  for (const Finding& finding : report.evidence.findings) observed[finding.variable] = true;
  return observed;
}

std::string EvidenceSection(const Report& report) {
  const Vocabulary& vocabulary = report.vocabulary;
  std::string items;
  for (const auto [variable, state] : report.evidence.findings) {
    items += StateItem(vocabulary, variable, state);
  }
  for (const auto& [variable, weights] : report.evidence.likelihoods) {
    items += fmt::format("<li>{}, likelihood", Html(vocabulary.Label(variable)));
    for (size_t state = 0; state < weights.size(); ++state) {
      items += fmt::format("{} <b>{}</b> {}", state == 0 ? ":" : ",",
                           Html(vocabulary.entries()[variable].states[state]), weights[state]);
    }
    items += "</li>\n";
  }
  return Section("evidence", "Evidence",
                 items.empty() ? "<p>None, so each posterior is the prior.</p>"
                               : fmt::format("<ul>{}</ul><p>log P(evidence) = {:.6g}</p>", items,
                                             report.posterior.log_evidence()[0]));
}

std::string ExplanationSection(const Report& report) {
  if (report.posterior.mpe_log_probability().empty()) return {};
  const std::span<const int> states = report.posterior.mpe();
  const double log_probability = report.posterior.mpe_log_probability()[0];
  const std::vector<bool> observed = ObservedVariables(report);
  std::string items;
  for (size_t i = 0; i < states.size(); ++i) {
    const VariableId variable = report.variables[i];
    if (!observed[variable]) items += StateItem(report.vocabulary, variable, states[i]);
  }
  // An explanation of many variables can be too unlikely for a double, but is never impossible.
  const double given_evidence =
      std::max(std::exp(log_probability - report.posterior.log_evidence()[0]),
               std::numeric_limits<double>::min());
  return Section("explanation", "Most probable explanation",
                 fmt::format("<ul>{}</ul><p>The likeliest joint state of all variables has a "
                             "probability of {} given the evidence.</p>"
                             "<p>log P(explanation, evidence) = {:.6g}</p>",
                             items, Percent(given_evidence), log_probability));
}

// A full bar stands for `full`.
template <typename Show>
std::string RankingRows(const std::vector<Ranked>& ranking, int top, double full, Show show) {
  std::string rows;
  for (const auto& [variable, value] : FirstPlaces(ranking, top)) {
    rows += fmt::format("<tr><th>{}<td class=bars>{}<td>{}\n", Html(variable),
                        Bar("posterior", full > 0 ? value / full : 0), show(value));
  }
  return fmt::format("<table class=chart>{}</table>", rows);
}

std::string RankingSections(const Rankings& rankings, int top) {
  std::string sections;
  if (!rankings.faults.empty()) {
    sections += Section("ranking", fmt::format("Likeliest to be {}", Html(rankings.state)),
                        RankingRows(rankings.faults, top, 1, Percent));
  }
  if (!rankings.tests) return sections;
  const auto& [target_bits, tests] = *rankings.tests;
  const auto bits = [](double value) { return fmt::format("{:.3f} bits", value); };
  return sections + Section("tests", "Best to observe next",
                            fmt::format("{}<p>Expected information about {} (uncertainty: {}).</p>",
                                        RankingRows(tests, top, target_bits, bits),
                                        HtmlList(rankings.targets), bits(target_bits)));
}

struct Card {
  float change = 0;  // Not a double, so that rounding errors do not reorder equals.
  std::string html;
};

Card MakeCard(const Vocabulary& vocabulary, VariableId variable, const double* prior,
              const double* posterior) {
  const Vocabulary::Entry& entry = vocabulary.entries()[variable];
  double change = 0;
  std::string rows;
  for (size_t state = 0; state < entry.states.size(); ++state) {
    const double before = prior[state];
    const double after = posterior[state];
    change += std::abs(after - before) / 2;
    rows += fmt::format(
        R"(<tr><th>{}<td class=bars>{}{}<td class=before title="{:.6g}">{}<td title="{:.6g}">{})",
        Html(entry.states[state]), Bar("prior", before), Bar("posterior", after), before,
        Percent(before), after, Percent(after));
  }
  if (change < 1e-12) change = 0;
  return {static_cast<float>(change),
          fmt::format("<article><header><h3>{}</h3><span class=change>Δ {}</span>"
                      "<small>{}</small></header><table class=chart>{}</table></article>\n",
                      Html(vocabulary.Label(variable)), Percent(change), HtmlList(entry.holders),
                      rows)};
}

std::string BeliefsSection(const Report& report) {
  const std::vector<bool> observed = ObservedVariables(report);
  std::vector<Card> cards;
  size_t offset = 0;
  for (const VariableId variable : report.variables) {
    if (!observed[variable]) {
      cards.push_back(MakeCard(report.vocabulary, variable, &report.prior.marginals()[offset],
                               &report.posterior.marginals()[offset]));
    }
    offset += report.vocabulary.entries()[variable].states.size();
  }
  std::ranges::stable_sort(cards, std::greater(), &Card::change);
  std::string html;
  for (const Card& card : cards) html += card.html;
  return Section("beliefs", "Beliefs, the largest changes first",
                 fmt::format("{}<div class=cards>\n{}</div>", kBeliefsKey, html));
}

}  // namespace

absl::StatusOr<std::string> ToHtml(const Report& report) {
  SEPSET_ASSIGN_OR_RETURN(const std::string topology, TopologySection(report.system));
  return fmt::format(
      "{0}<title>{1} – Sepset</title>\n<h1>{1}</h1>\n<p class=summary>{2} · {3} · {4}</p>\n"
      "<div class=overview><div>{5}{6}</div>{7}</div>\n{8}{9}",
      kPageStart, Html(report.title), Counted(report.system.agents.size(), "agent"),
      Counted(report.vocabulary.entries().size(), "variable"),
      Counted(report.evidence.findings.size() + report.evidence.likelihoods.size(), "observation"),
      EvidenceSection(report) + ExplanationSection(report),
      RankingSections(report.rankings, report.top), topology, BeliefsSection(report), kPageEnd);
}

}  // namespace sepset
