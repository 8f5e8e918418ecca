// The XDSL of GeNIe and SMILE. Submodels are only layout, which stands under "extensions".

#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/model/formats/network_builder.h"
#include "common/model/formats/xml.h"

namespace sepset::formats {
namespace {

// Adds one parent to the table of a noisy-max. The result has a row for each pair of a row of
// `table` and a row of `rows`, with the latter changing fastest. The child takes the lowest state
// that any cause draws. Summing the ways in which that happens keeps small probabilities accurate,
// which subtracting cumulative products would not.
std::vector<double> AddCause(std::span<const double> table, std::span<const double> rows,
                             size_t width) {
  std::vector<double> result(table.size() / width * rows.size());
  double* out = result.data();
  for (size_t a = 0; a < table.size(); a += width) {
    for (size_t b = 0; b < rows.size(); b += width, out += width) {
      double a_above = 0;
      double b_above = 0;
      for (size_t state = width; state-- > 0;) {
        out[state] = table[a + state] * (rows[b + state] + b_above) + a_above * rows[b + state];
        a_above += table[a + state];
        b_above += rows[b + state];
      }
    }
  }
  return result;
}

class XdslReader {
 public:
  explicit XdslReader(const XmlFile& file)
      : file_(file), source_(file.source()), builder_(source_) {}

  absl::StatusOr<Model> Read() && {
    const pugi::xml_node nodes = file_.root().child("nodes");
    for (const pugi::xml_node node : nodes) SEPSET_RETURN_IF_ERROR(ReadVariable(node));
    if (const pugi::xml_node temporal = file_.root().child("dynamic").first_child()) {
      return source_.Unsupported(Id(temporal), "in a dynamic plate");
    }
    for (const pugi::xml_node node : nodes) {
      draft_.Reset(Id(node));
      draft_.parents = file_.Words(node.child("parents"));
      SEPSET_RETURN_IF_ERROR(FixParentOrder());
      SEPSET_RETURN_IF_ERROR(
          Is(node, "cpt") ? file_.Numbers(node.child("probabilities"), Id(node), draft_.numbers)
          : Is(node, "noisymax") ? ExpandNoisyMax(node)
                                 : ExpandDeterministic(node));
      draft_.EndPart(TableDraft::Part::Kind::kChildFastest, file_.At(node));
      SEPSET_RETURN_IF_ERROR(builder_.AddTable(draft_));
    }
    return std::move(builder_).Finish();
  }

 private:
  Token Id(pugi::xml_node element) const {
    return {element.attribute("id").value(), file_.At(element)};
  }

  absl::Status ReadVariable(pugi::xml_node node) {
    if (!Is(node, "cpt") && !Is(node, "deterministic") && !Is(node, "noisymax")) {
      return source_.Unsupported(Id(node), "a node of type " + Quoted(node.name()));
    }
    if (node.attribute("dynamic")) return source_.Unsupported(Id(node), "in a dynamic plate");
    std::vector<Token> states;
    for (const pugi::xml_node state : node.children("state")) states.push_back(Id(state));
    return builder_.AddVariable(Id(node), states);
  }

  // aGrUM writes its tables with the first parent changing fastest, contrary to the format. It
  // names itself and its version in the file, so this can be corrected.
  absl::Status FixParentOrder() {
    constexpr std::string_view kSignature = "aGrUM ";
    if (draft_.parents.size() < 2 || !writer_.starts_with(kSignature)) return absl::OkStatus();
    std::vector<int> version;
    for (const auto part : absl::StrSplit(writer_.data() + kSignature.size(), '.')) {
      version.push_back(ParseCount({part.data(), part.size()}).value_or(0));
    }
    if (version > std::vector{3, 3, 1}) {
      return source_.Error(draft_.child.at,
                           "the order of the table of {} is in doubt: aGrUM up to 3.3.1 reverses "
                           "the parents in XDSL, and {} may or may not; save it as BIF or NET",
                           Quoted(draft_.child.text), Quoted(writer_));
    }
    std::ranges::reverse(draft_.parents);
    return absl::OkStatus();
  }

  absl::Status WrongCount(std::string_view what, size_t needed, size_t given) const {
    return source_.Error(draft_.child.at, "{} needs {} {}, but has {}", Quoted(draft_.child.text),
                         needed, what, given);
  }

  absl::Status ExpandDeterministic(pugi::xml_node node) {
    SEPSET_ASSIGN_OR_RETURN(const size_t entries, builder_.CountEntries(draft_));
    const std::vector<std::string>& states = builder_.Find(draft_.child.text)->states;
    const std::vector<Token> results = file_.Words(node.child("resultingstates"));
    if (results.size() != entries / states.size()) {
      return WrongCount("resulting states", entries / states.size(), results.size());
    }
    draft_.numbers.resize(entries);
    for (size_t row = 0; row < results.size(); ++row) {
      const size_t state = std::ranges::find(states, results[row].text) - states.begin();
      if (state == states.size()) {
        return source_.Error(results[row].at, "{} has no state {}{}", Quoted(draft_.child.text),
                             Quoted(results[row].text), Suggest(results[row].text, states));
      }
      draft_.numbers[row * states.size() + state] = 1;
    }
    return absl::OkStatus();
  }

  // The parameters are a row for each state of each parent, and then one for the leak.
  absl::StatusOr<std::vector<double>> ReadParameters(pugi::xml_node node, size_t rows,
                                                     size_t width) const {
    std::vector<double> parameters;
    SEPSET_RETURN_IF_ERROR(file_.Numbers(node.child("parameters"), draft_.child, parameters));
    if (parameters.size() != rows * width) {
      return WrongCount("parameters", rows * width, parameters.size());
    }
    for (size_t row = 0; row < rows; ++row) {
      const absl::Status status = NormaliseRow(std::span(parameters).subspan(row * width, width),
                                               NetworkBuilder::Rows::kProbabilities);
      if (status.ok()) continue;
      return source_.Error(file_.At(node.child("parameters")), "row {} of the parameters of {} {}",
                           row + 1, Quoted(draft_.child.text), MessageOf(status));
    }
    return parameters;
  }

  absl::Status ExpandNoisyMax(pugi::xml_node node) {
    SEPSET_RETURN_IF_ERROR(builder_.CountEntries(draft_).status());
    const size_t width = builder_.Find(draft_.child.text)->states.size();
    size_t causes = 0;
    for (const Token& parent : draft_.parents) causes += builder_.Find(parent.text)->states.size();
    SEPSET_ASSIGN_OR_RETURN(const auto parameters, ReadParameters(node, causes + 1, width));
    // For each row of parameters but the leak's, which state of its parent the row is for. Without
    // strengths, the rows are in the order of the states.
    const std::vector<Token> strengths = file_.Words(node.child("strengths"));
    if (!strengths.empty() && strengths.size() != causes) {
      return WrongCount("strengths", causes, strengths.size());
    }
    draft_.numbers.assign(parameters.end() - width, parameters.end());
    size_t row = 0;
    for (const Token& parent : draft_.parents) {
      const size_t count = builder_.Find(parent.text)->states.size();
      std::vector<double> rows(count * width, -1);
      for (size_t k = 0; k < count; ++k, ++row) {
        const size_t state =
            strengths.empty() ? k : ParseCount(strengths[row].text).value_or(count);
        if (state >= count || rows[state * width] >= 0) {
          return source_.Error(strengths[row].at,
                               "the strengths of {} must list each state of {} once",
                               Quoted(draft_.child.text), Quoted(parent.text));
        }
        std::copy_n(&parameters[row * width], width, &rows[state * width]);
      }
      draft_.numbers = AddCause(draft_.numbers, rows, width);
    }
    return absl::OkStatus();
  }

  const XmlFile& file_;
  const Source& source_;
  NetworkBuilder builder_;
  TableDraft draft_;
  const std::string_view writer_ =
      file_.root().child("extensions").child("genie").attribute("app").value();
};

}  // namespace

absl::StatusOr<Model> ReadXdsl(const XmlFile& file) { return XdslReader(file).Read(); }

}  // namespace sepset::formats
