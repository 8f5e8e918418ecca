// The NET language of the "HUGIN API Reference Manual", as Hugin, SamIam, UnBBayes, GeNIe, bnlearn,
// pgmpy and aGrUM write it.

#include "common/model/formats/network_builder.h"
#include "common/model/formats/readers.h"
#include "common/model/formats/scanner.h"
#include "common/model/limits.h"

namespace sepset::formats {
namespace {

using Kind = TableDraft::Part::Kind;

constexpr CharSet kNetWordEnds(" \t\r\n\f\v(){}|,;=\"");
constexpr CharSet kNetStateEnds(" \t\r\n\f\v),\"");
constexpr CharSet kAttributeEnds("={};\"\r\n");
constexpr CharSet kValueEnds(";\"");

constexpr std::pair<std::string_view, std::string_view> kRefused[] = {
    {"continuous", "a continuous node"},    {"decision", "a decision node"},
    {"utility", "a utility node"},          {"function", "a function node"},
    {"instance", "an instance of a class"}, {"temporal", "a temporal clone"},
};

class NetReader {
 public:
  explicit NetReader(const Source& source)
      : source_(source), in_(source, '%'), builder_(source, NetworkBuilder::Rows::kWeights) {}

  absl::StatusOr<Model> Read() && {
    // Hugin saves an ordinary network as a class too, with its attributes among the nodes.
    if (in_.TakeKeyword("class")) {
      SEPSET_RETURN_IF_ERROR(in_.Name(kNetWordEnds).status());
      SEPSET_RETURN_IF_ERROR(in_.Expect('{'));
      while (!in_.Take('}')) SEPSET_RETURN_IF_ERROR(ReadElement(true));
      if (!in_.AtEnd()) return in_.Expected("the end of the file, as Sepset takes one class");
    }
    while (!in_.AtEnd()) SEPSET_RETURN_IF_ERROR(ReadElement(false));
    return std::move(builder_).Finish();
  }

 private:
  absl::Status ReadElement(bool in_class) {
    in_.set_subject({});
    in_.TakeKeyword("discrete");
    if (in_.TakeKeyword("node")) return ReadNode();
    if (in_.TakeKeyword("potential")) return ReadPotential();
    if (in_.TakeKeyword("net")) return ReadAttributes([&](const Token&) { return SkipValue(); });
    for (const auto& [keyword, kind] : kRefused) {
      if (!in_.TakeKeyword(keyword)) continue;
      in_.TakeKeyword("node");
      return source_.Unsupported(in_.Until(kNetWordEnds), kind);
    }
    if (!in_class || in_.AtEnd()) return in_.Expected("net, node or potential");
    in_.Until(kAttributeEnds);
    SEPSET_RETURN_IF_ERROR(in_.Expect('='));
    SEPSET_RETURN_IF_ERROR(SkipValue());
    return in_.Expect(';');
  }

  // "{ name = value; ... }"
  template <typename ReadValue>
  absl::Status ReadAttributes(const ReadValue& read_value) {
    SEPSET_RETURN_IF_ERROR(in_.Expect('{'));
    while (!in_.Take('}')) {
      SEPSET_ASSIGN_OR_RETURN(const Token name, in_.Name(kAttributeEnds));
      SEPSET_RETURN_IF_ERROR(in_.Expect('='));
      SEPSET_RETURN_IF_ERROR(read_value(name));
      if (in_.Peek() != '}') SEPSET_RETURN_IF_ERROR(in_.Expect(';'));
    }
    return absl::OkStatus();
  }

  absl::Status SkipValue() {
    for (char next = in_.Peek(); next != ';' && next != '\0'; next = in_.Peek()) {
      if (next == '"') {
        SEPSET_RETURN_IF_ERROR(in_.String().status());
      } else {
        in_.Until(kValueEnds);
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadList(std::vector<Token>& list) {
    SEPSET_RETURN_IF_ERROR(in_.Expect('('));
    while (!in_.Take(')')) {
      SEPSET_ASSIGN_OR_RETURN(list.emplace_back(), in_.Name(kNetStateEnds));
      // Intervals take one value more than there are states.
      SEPSET_RETURN_IF_ERROR(in_.CheckLength(list.size() - 1, kMaxStates, "states"));
      in_.Take(',');
    }
    return absl::OkStatus();
  }

  absl::Status ReadNode() {
    SEPSET_ASSIGN_OR_RETURN(const Token name, in_.Name(kNetWordEnds));
    in_.set_subject(name.text);
    std::vector<Token> states;
    std::vector<Token> values;
    SEPSET_RETURN_IF_ERROR(ReadAttributes([&](const Token& attribute) {
      if (attribute.text == "states") return ReadList(states);
      return attribute.text == "state_values" ? ReadList(values) : SkipValue();
    }));
    // Hugin leaves the labels of numbered and interval nodes empty, and allows that anywhere.
    std::deque<std::string> labels;
    for (size_t i = 0; i < states.size(); ++i) {
      if (!states[i].text.empty()) continue;
      states[i].text =
          labels.emplace_back(values.size() == states.size() ? std::string(values[i].text)
                              : values.size() > states.size()
                                  ? fmt::format("{} - {}", values[i].text, values[i + 1].text)
                                  : std::to_string(i));
    }
    return builder_.AddVariable(name, states);
  }

  absl::Status ReadPotential() {
    SEPSET_RETURN_IF_ERROR(in_.Expect('('));
    SEPSET_ASSIGN_OR_RETURN(const Token child, in_.Name(kNetWordEnds));
    in_.set_subject(child.text);
    draft_.Reset(child);
    if (in_.Peek() != ')') SEPSET_RETURN_IF_ERROR(in_.Expect('|'));
    while (!in_.Take(')')) {
      SEPSET_ASSIGN_OR_RETURN(draft_.parents.emplace_back(), in_.Name(kNetWordEnds));
      SEPSET_RETURN_IF_ERROR(in_.CheckLength(draft_.parents.size(), kMaxParents, "parents"));
      in_.Take(',');
    }
    Token other;
    SEPSET_RETURN_IF_ERROR(ReadAttributes([&](const Token& attribute) {
      if (attribute.text == "data") return ReadData(attribute.at);
      if (other.text != "model_data") other = attribute;
      return SkipValue();
    }));
    if (draft_.parts.empty()) {
      if (other.text == "model_data") return source_.Unsupported(child, "given by expressions");
      if (!other.text.empty()) {
        return source_.Error(other.at, "the potential of {} has {} but no \"data\"",
                             Quoted(child.text), Quoted(other.text));
      }
      draft_.EndPart(Kind::kUniform, child.at);
    }
    return builder_.AddTable(draft_);
  }

  // The brackets need only balance: Hugin reads the numbers as one list.
  absl::Status ReadData(size_t at) {
    int depth = 0;
    do {
      if (in_.Take('(')) {
        if (++depth > kMaxNesting)
          return in_.Expected(fmt::format("at most {} open brackets", kMaxNesting));
      } else if (depth > 0 && in_.Take(')')) {
        --depth;
        in_.Take(',');
      } else {
        return in_.Expected("a number or a bracket");
      }
      if (in_.Peek() != '(') in_.Numbers(draft_.numbers);
    } while (depth > 0);
    draft_.EndPart(Kind::kChildFastest, at);
    return absl::OkStatus();
  }

  const Source& source_;
  Scanner in_;
  NetworkBuilder builder_;
  TableDraft draft_;
};

}  // namespace

absl::StatusOr<Model> ReadNet(const Source& source) { return NetReader(source).Read(); }

}  // namespace sepset::formats
