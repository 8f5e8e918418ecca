#include "common/topology/yaml.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <new>
#include <sstream>

#include "common/base/address.h"
#include "common/base/input_file.h"
#include "common/base/suggest.h"
#include "common/base/text.h"

namespace sepset {
namespace {

constexpr size_t kMaxBytes = size_t{16} << 20;  // With its aliases spelt out, too.

struct Element {
  enum class Kind { kNull, kScalar, kList, kMapping };
  Kind kind;
  int line;
  std::string text;                      // A null has one if it was spelt out.
  std::vector<const Element*> children;  // In a mapping, each key and then its value.
  size_t bytes = 1;                      // At least what it would take without aliases.
};
using Kind = Element::Kind;

// Only an exception stops the parser.
struct TooManyAliases {
  int line;
};

// What pasting leaves in a file, which the parser's own messages do not explain.
std::string_view LikelyCause(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != text.npos; };
  if (has("```")) return "; remove the ``` lines around it";
  if (has("\n\t")) return "; indent with spaces, not tabs";
  return has("\u00a0") ? "; replace its no-break spaces (U+00A0) with plain ones" : "";
}

// yaml-cpp holds all of a bracket's tokens before it checks the depth, which takes gigabytes. This
// count knows nothing of quotes, so it leaves room for names such as "[0, 1)" and worse.
bool HasRunawayBrackets(std::string_view text) {
  constexpr int kMostOpen = 100'000;
  int open = 0;
  return std::ranges::any_of(text, [&](char c) {
    open += (c == '[' || c == '{') - (open > 0 && (c == ']' || c == '}' || c == ')'));
    return open > kMostOpen;
  });
}

// Builds the tree from the parser's events, as YAML::Node forgets how a null was spelt.
class Document : public YAML::EventHandler {
 public:
  explicit Document(std::filesystem::path path) : path_(std::move(path)) {}

  absl::Status Parse(const std::string& text) {
    if (HasRunawayBrackets(text)) return TooDeep(1);
    text_ = text;
    std::istringstream stream(text);
    try {
      YAML::Parser parser(stream);
      parser.HandleNextDocument(*this);
      const size_t count = elements_.size();
      parser.HandleNextDocument(*this);
      if (elements_.size() > count && elements_[count].kind != Kind::kNull) {
        return Locate(elements_[count].line, InvalidArgument("a second YAML document starts here"));
      }
    } catch (const TooManyAliases& error) {
      return Locate(
          error.line,
          ResourceExhausted("with its aliases spelt out, the file is over the limit of {} MiB",
                            kMaxBytes >> 20));
    } catch (const std::bad_alloc&) {
      return ResourceExhausted("{}: there is not enough memory to read the file", path_.string());
    } catch (const YAML::DeepRecursion& error) {
      return TooDeep(error.mark.line + 1);
    } catch (const YAML::Exception& error) {
      return Locate(error.mark.line + 1, InvalidArgument("this is not valid YAML: {}{}",
                                                         Quoted(error.msg), LikelyCause(text)));
    }
    return absl::OkStatus();
  }

  absl::Status Locate(int line, const absl::Status& status) const {
    if (path_.empty()) return status;
    return WithContext(fmt::format("{}:{}", path_.string(), line), status);
  }
  const Element* root() const { return elements_.empty() ? nullptr : &elements_.front(); }
  std::filesystem::path Resolve(const std::string& relative) const {
    std::error_code ignored;
    return std::filesystem::absolute(path_.empty() ? "." : path_, ignored).parent_path() / relative;
  }

 private:
  absl::Status TooDeep(int line) const {
    return Locate(line, InvalidArgument("the YAML is nested too deeply"));
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const std::string_view word = text_.substr(std::min<size_t>(mark.pos, text_.size()), 4);
    // The mark of a value that was left out is that of the next key.
    const bool left_out = !open_.empty() && open_.back()->kind == Kind::kMapping &&
                          open_.back()->children.size() % 2 == 1 &&
                          open_.back()->children.back()->line != mark.line + 1;
    Add(Kind::kNull, mark, anchor)->text = Fold(word) == "null" && !left_out ? word : "";
    Count(elements_.back());
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (open_.empty()) return;
    open_.back()->children.push_back(anchors_.at(anchor));
    if (Count(*anchors_.at(anchor)) > kMaxBytes) throw TooManyAliases{mark.line + 1};
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    Element* element = Add(Kind::kScalar, mark, anchor);
    element->text = value;
    element->bytes += value.size();
    Count(*element);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(Add(Kind::kList, mark, anchor));
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back(Add(Kind::kMapping, mark, anchor));
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

  void Close() {
    const Element& closed = *open_.back();
    open_.pop_back();
    if (!open_.empty()) open_.back()->bytes += closed.bytes;
  }
  // Returns the total so far.
  size_t Count(const Element& element) {
    bytes_ += element.bytes;
    if (!open_.empty()) open_.back()->bytes += element.bytes;
    return bytes_;
  }

  Element* Add(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    Element* element = &elements_.emplace_back(Element{kind, mark.line + 1});
    if (!open_.empty()) open_.back()->children.push_back(element);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = element;
    return element;
  }

  std::filesystem::path path_;
  std::string_view text_;  // Valid during Parse.
  std::deque<Element> elements_;
  std::vector<Element*> open_;
  size_t bytes_ = 0;
  absl::flat_hash_map<YAML::anchor_t, const Element*> anchors_;
};

}  // namespace

struct Yaml::Value {
  // The value of the key at this index of a mapping.
  Value OfKey(size_t index) const {
    const Element& key = *element->children[index];
    return {document, element->children[index + 1], key.line, Quoted(key.text)};
  }

  std::shared_ptr<const Document> document;
  const Element* element;  // Null for a missing key.
  int line;
  std::string title;  // What messages call it.
};

Yaml::Yaml(Value value) : value_(std::make_shared<const Value>(std::move(value))) {}

absl::StatusOr<Yaml> Yaml::Load(const std::filesystem::path& path) {
  SEPSET_ASSIGN_OR_RETURN(std::string text, ReadText(path, kMaxBytes));
  // YAML allows a lone CR to end a line, but yaml-cpp does not.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return Parse(text, path);
}

absl::StatusOr<Yaml> Yaml::Parse(const std::string& text) { return Parse(text, {}); }

absl::StatusOr<Yaml> Yaml::Parse(const std::string& text, const std::filesystem::path& path) {
  const auto document = std::make_shared<Document>(path);
  SEPSET_RETURN_IF_ERROR(document->Parse(text));
  return Yaml({document, document->root(), 1, "the file"});
}

bool Yaml::present() const {
  return value_->element != nullptr && value_->element->kind != Kind::kNull;
}

absl::Status Yaml::Locate(const absl::Status& status) const {
  return value_->document->Locate(value_->line, status);
}

absl::Status Yaml::CheckKeys(std::initializer_list<std::string_view> keys) const {
  SEPSET_ASSIGN_OR_RETURN(const auto entries, Entries());
  for (const auto& [key, value] : entries) {
    if (std::ranges::find(keys, key) == keys.end()) {
      return value.Error("unknown key {}{}", Quoted(key), Suggest(key, keys));
    }
  }
  return absl::OkStatus();
}

Yaml Yaml::operator[](std::string_view key) const {
  if (present() && value_->element->kind == Kind::kMapping) {
    for (size_t i = 0; i < value_->element->children.size(); i += 2) {
      if (value_->element->children[i]->text == key) return Yaml(value_->OfKey(i));
    }
  }
  return Yaml({value_->document, nullptr, value_->line, Quoted(key)});
}

absl::StatusOr<std::vector<std::pair<std::string, Yaml>>> Yaml::Entries() const {
  std::vector<std::pair<std::string, Yaml>> entries;
  if (!present()) return entries;
  if (value_->element->kind != Kind::kMapping) {
    return Error("{} must be a mapping, such as {{key: value}}", value_->title);
  }
  absl::flat_hash_set<std::string> seen;
  for (size_t i = 0; i < value_->element->children.size(); i += 2) {
    const Element* element = value_->element->children[i];
    const Yaml key({value_->document, element, element->line, "a key"});
    SEPSET_ASSIGN_OR_RETURN(std::string text, key.Text());
    if (!seen.insert(text).second) return key.Error("the key {} is repeated", Quoted(text));
    entries.emplace_back(std::move(text), Yaml(value_->OfKey(i)));
  }
  return entries;
}

absl::StatusOr<std::vector<Yaml>> Yaml::Items() const {
  std::vector<Yaml> items;
  if (!present()) return items;
  if (value_->element->kind != Kind::kList) {
    return Error("{} must be a list, such as [a, b]", value_->title);
  }
  for (const Element* item : value_->element->children) {
    items.push_back(Yaml({value_->document, item, item->line, "an item of " + value_->title}));
  }
  return items;
}

absl::StatusOr<std::vector<std::string>> Yaml::Names() const {
  SEPSET_ASSIGN_OR_RETURN(const std::vector<Yaml> items, Items());
  std::vector<std::string> names;
  absl::flat_hash_set<std::string> seen;
  for (const Yaml& item : items) {
    SEPSET_ASSIGN_OR_RETURN(names.emplace_back(), item.Text());
    if (!seen.insert(names.back()).second) {
      return item.Error("{} lists {} twice", value_->title, Quoted(names.back()));
    }
  }
  return names;
}

absl::StatusOr<std::string> Yaml::Text() const {
  const Element* element = value_->element;
  if (element == nullptr) return Error("{} is missing", value_->title);
  if (present() && element->kind != Kind::kScalar) {
    return Error("{} must be one value, not a list or a mapping", value_->title);
  }
  if (element->text.empty()) return Error("{} is empty", value_->title);
  if (!IsUtf8(element->text)) return Error("{} is not UTF-8", Quoted(element->text));
  return element->text;
}

absl::StatusOr<int> Yaml::Choice(std::initializer_list<std::string_view> choices) const {
  SEPSET_ASSIGN_OR_RETURN(const std::string text, Text());
  const auto* found = std::ranges::find(choices, Fold(text), Fold);
  if (found != choices.end()) return found - choices.begin();
  return Error("{} cannot be {}{}", value_->title, Quoted(text), Suggest(text, choices));
}

absl::StatusOr<bool> Yaml::Bool() const {
  SEPSET_ASSIGN_OR_RETURN(const int choice, Choice({"true", "false", "yes", "no"}));
  return choice % 2 == 0;
}

absl::StatusOr<double> Yaml::Number() const {
  SEPSET_ASSIGN_OR_RETURN(const std::string text, Text());
  const std::optional<double> number = ParseNumber(text);
  if (number && std::isfinite(*number)) return *number;
  return Error("{} must be a number, not {}", value_->title, Quoted(text));
}

absl::StatusOr<std::filesystem::path> Yaml::Path() const {
  SEPSET_ASSIGN_OR_RETURN(const std::string text, Text());
  return value_->document->Resolve(text);
}

absl::StatusOr<std::string> Yaml::Address() const {
  constexpr std::string_view kUnix = "unix:";
  SEPSET_ASSIGN_OR_RETURN(std::string text, Text());
  if (text.starts_with(kUnix) && text != kUnix) {
    text = std::string(kUnix) + value_->document->Resolve(text.substr(kUnix.size())).string();
  }
  SEPSET_RETURN_IF_ERROR(Locate(ParseAddress(text).status()));
  return text;
}

}  // namespace sepset
