#include "common/model/vocabulary.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numeric>
#include <optional>

#include "common/base/mutex.h"
#include "common/base/suggest.h"
#include "common/base/text.h"

namespace sepset {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMaxChoicesShown = 10;

// A variable with more states than this gets an index of them.
constexpr size_t kMaxStatesScanned = 32;

// The ways in which a text may match a state, in the order in which they are tried.
enum class Match { kExact, kFolded, kNumber };
constexpr std::array kMatches = {Match::kExact, Match::kFolded, Match::kNumber};

// Spreadsheets and pandas respell numbers, as 1.0 for 1 and 7 for 07.
std::optional<std::string> NumberKey(std::string_view text) {
  const std::optional<double> number = ParseNumber(text);
  if (!number || std::isnan(*number)) return std::nullopt;
  return fmt::format("{}", *number + 0.0);  // Adding 0 turns -0 into 0.
}

// They do the same to the ends of an interval, such as "(0, 5]".
std::optional<std::string> IntervalKey(std::string_view text) {
  const size_t comma = text.find(',');
  if (comma == kNowhere || (!text.starts_with('(') && !text.starts_with('[')) ||
      (!text.ends_with(')') && !text.ends_with(']'))) {
    return std::nullopt;
  }
  const auto low = NumberKey(text.substr(1, comma - 1));
  const auto high = NumberKey(text.substr(comma + 1, text.size() - comma - 2));
  if (!low || !high) return std::nullopt;
  return fmt::format("{}{},{}{}", text.front(), *low, *high, text.back());
}

std::optional<std::string> StateKey(std::string_view text, Match match) {
  if (match == Match::kExact) return std::string(text);
  if (match == Match::kFolded) return Fold(text);
  const std::optional<std::string> number = NumberKey(text);
  return number ? number : IntervalKey(Trim(text));
}

// The other states that a truth value stands for, in the order in which they are tried.
std::vector<std::string> TruthSynonyms(const std::string& folded) {
  if (folded == "true") return {"yes", "1"};
  if (folded == "false") return {"no", "0"};
  return {};
}

std::vector<Vocabulary::Entry> EntriesOf(const Model& model, std::string_view holder) {
  std::vector<Vocabulary::Entry> entries;
  entries.reserve(model.variables.size());
  for (const Variable& variable : model.variables) {
    entries.push_back({variable.name, variable.states});
    if (!holder.empty()) entries.back().holders.emplace_back(holder);
  }
  return entries;
}

}  // namespace

absl::Status CheckWeights(std::string_view variable, size_t states,
                          std::span<const double> weights) {
  if (weights.size() != states) {
    return InvalidArgument("{} has {} states, but its likelihood has {} weights", variable, states,
                           weights.size());
  }
  if (!std::ranges::all_of(weights, [](double w) { return std::isfinite(w) && w >= 0; })) {
    return InvalidArgument("the likelihood of {} has a weight that is negative or not a number",
                           variable);
  }
  if (std::ranges::all_of(weights, [](double w) { return w == 0; })) {
    return InvalidArgument("the evidence is impossible: every weight for {} is zero", variable);
  }
  return absl::OkStatus();
}

class Vocabulary::Index {
 public:
  explicit Index(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  const std::vector<Entry>& entries() const { return entries_; }

  std::span<const VariableId> Matches(std::string_view text, bool fold) const {
    if (const auto found = Find(Key(text, fold), fold, /*qualified=*/false); !found.empty()) {
      return found;
    }
    // No agent's name has a slash.
    const size_t slash = text.find('/');
    if (slash == kNowhere) return {};
    return Find(Key(text.substr(0, slash), fold) + '/' + Key(text.substr(slash + 1), fold), fold,
                /*qualified=*/true);
  }

  std::vector<int> States(VariableId variable, Match match, const std::string& key) const {
    const std::vector<std::string>& states = entries_[variable].states;
    if (states.size() <= kMaxStatesScanned) {
      std::vector<int> found;
      for (int state = 0; state < states.size(); ++state) {
        const bool fits =
            match == Match::kExact ? states[state] == key : StateKey(states[state], match) == key;
        if (fits) found.push_back(state);
      }
      return found;
    }
    const MutexLock lock(states_mutex_);
    const auto [index, added] = states_.try_emplace({variable, match});
    for (int state = 0; added && state < states.size(); ++state) {
      if (const auto own = StateKey(states[state], match)) index->second[*own].push_back(state);
    }
    const auto found = index->second.find(key);
    return found == index->second.end() ? std::vector<int>() : found->second;
  }

 private:
  using StatesByKey = absl::flat_hash_map<std::string, std::vector<int>>;
  struct Names {
    std::once_flag built;
    absl::flat_hash_map<std::string, absl::InlinedVector<VariableId, 2>> ids;
  };

  static std::string Key(std::string_view name, bool fold) {
    return fold ? Fold(name) : std::string(name);
  }

  // Each index is built when it is first needed, and most runs need none or only the plain one.
  std::span<const VariableId> Find(const std::string& key, bool fold, bool qualified) const {
    Names& names = names_[fold][qualified];
    std::call_once(names.built, [&] {
      names.ids.reserve(entries_.size());
      for (VariableId id = 0; id < entries_.size(); ++id) {
        const std::string name = Key(entries_[id].name, fold);
        if (!qualified) {
          names.ids[name].push_back(id);
          continue;
        }
        for (const std::string& holder : entries_[id].holders) {
          auto& ids = names.ids[Key(holder, fold) + '/' + name];
          if (ids.empty() || ids.back() != id) ids.push_back(id);
        }
      }
    });
    const auto found = names.ids.find(key);
    if (found == names.ids.end()) return {};
    return found->second;
  }

  std::vector<Entry> entries_;
  mutable Names names_[2][2];  // As spelt and folded; alone and after "agent/".
  mutable Mutex states_mutex_;
  mutable absl::flat_hash_map<std::pair<VariableId, Match>, StatesByKey> states_
      ABSL_GUARDED_BY(states_mutex_);
};

Vocabulary::Vocabulary(std::vector<Entry> entries)
    : index_(std::make_shared<const Index>(std::move(entries))) {}

Vocabulary::Vocabulary(const Model& model, std::string_view holder)
    : Vocabulary(EntriesOf(model, holder)) {}

const std::vector<Vocabulary::Entry>& Vocabulary::entries() const { return index_->entries(); }

std::span<const VariableId> Vocabulary::Matches(std::string_view name) const {
  std::span<const VariableId> matches = index_->Matches(name, false);
  if (matches.empty()) matches = index_->Matches(name, true);
  return matches;
}

absl::StatusOr<VariableId> Vocabulary::Find(std::string_view name) const {
  const std::span<const VariableId> matches = Matches(name);
  if (matches.size() == 1) return matches.front();
  std::vector<std::string> choices;
  for (const VariableId id : matches) {
    if (choices.size() == kMaxChoicesShown) {
      choices.push_back(fmt::format("{} more", matches.size() - choices.size()));
      break;
    }
    const Entry& entry = entries()[id];
    choices.push_back(Quoted((entry.holders.empty() ? "" : entry.holders[0] + "/") + entry.name));
  }
  if (!matches.empty()) {
    return InvalidArgument("{} is ambiguous: write {}", Quoted(name),
                           absl::StrJoin(choices, " or "));
  }
  for (const Entry& entry : entries()) {
    choices.push_back(entry.name);
    if (name.find('/') == kNowhere) continue;
    for (const std::string& holder : entry.holders) choices.push_back(holder + "/" + entry.name);
  }
  return NotFound("unknown variable {}{}", Quoted(name), Suggest(name, choices));
}

std::vector<int> Vocabulary::MatchingStates(VariableId variable, std::string_view state) const {
  for (const Match match : kMatches) {
    const std::optional<std::string> key = StateKey(state, match);
    if (!key) continue;
    if (std::vector<int> found = index_->States(variable, match, *key); !found.empty())
      return found;
  }
  for (const std::string& synonym : TruthSynonyms(Fold(state))) {
    std::vector<int> found = index_->States(variable, Match::kFolded, synonym);
    if (!found.empty()) return found;
  }
  return {};
}

absl::StatusOr<std::vector<VariableId>> Vocabulary::FindAll(
    const std::vector<std::string>& names) const {
  std::vector<VariableId> variables(names.empty() ? entries().size() : 0);
  std::iota(variables.begin(), variables.end(), 0);
  std::vector<bool> found(entries().size());
  for (const std::string& name : names) {
    SEPSET_ASSIGN_OR_RETURN(const VariableId variable, Find(name));
    if (!found[variable]) variables.push_back(variable);
    found[variable] = true;
  }
  return variables;
}

std::string Vocabulary::Label(VariableId variable) const {
  const Entry& entry = entries()[variable];
  if (entry.holders.empty() || Matches(entry.name).size() == 1) return entry.name;
  return entry.holders.front() + "/" + entry.name;
}

absl::StatusOr<int> Vocabulary::FindState(VariableId variable, std::string_view state) const {
  const std::vector<int> matches = MatchingStates(variable, state);
  if (matches.size() == 1) return matches.front();
  const Entry& entry = entries()[variable];
  if (matches.empty()) {
    return NotFound("{} has no state {}{}", Quoted(entry.name), Quoted(state),
                    Suggest(state, entry.states));
  }
  return InvalidArgument("the state {} of {} is ambiguous: write {} or {}", Quoted(state),
                         Quoted(entry.name), Quoted(entry.states[matches[0]]),
                         Quoted(entry.states[matches[1]]));
}

absl::StatusOr<std::optional<int>> Vocabulary::FindStateOrGap(VariableId variable,
                                                              std::string_view cell) const {
  static constexpr std::string_view kGaps[] = {"", "?", "*", "na", "n/a", "#n/a", "nan"};
  const std::vector<int> matches = MatchingStates(variable, cell);
  if (matches.size() == 1) return matches.front();
  if (matches.empty() && std::ranges::count(kGaps, Fold(cell)) > 0) return std::nullopt;
  return FindState(variable, cell).status();
}

absl::StatusOr<Likelihood> Vocabulary::MakeLikelihood(VariableId variable,
                                                      std::span<const double> weights,
                                                      std::span<const std::string> states) const {
  const Entry& entry = entries()[variable];
  SEPSET_RETURN_IF_ERROR(CheckWeights(entry.name, entry.states.size(), weights));
  Likelihood likelihood{variable, {weights.begin(), weights.end()}};
  if (states.empty()) return likelihood;

  std::vector<bool> named(weights.size());
  for (size_t i = 0; i < states.size() && i < weights.size(); ++i) {
    SEPSET_ASSIGN_OR_RETURN(const int state, FindState(variable, states[i]));
    likelihood.weights[state] = weights[i];
    named[state] = true;
  }
  if (states.size() != named.size() || std::ranges::count(named, false) > 0) {
    return InvalidArgument("the likelihood of {} must name each state once", entry.name);
  }
  return likelihood;
}

}  // namespace sepset
