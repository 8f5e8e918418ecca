// Posteriors and explanations, as both programs print them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sepset {

// The variables that are reported for one agent.
struct Reported {
  struct Variable {
    std::string name;
    std::vector<std::string> states;
  };
  std::string agent;
  std::vector<Variable> variables;
};

// What the numbers rest on, in each format.
struct Remarks {
  std::string json;  // Further members of the object, each with ", " before it.
  std::string text;  // Whole lines.
  std::string csv;   // Further cells of the row, each with a comma before it.
};

// The answer to one case. The numbers belong to the caller.
struct CaseAnswer {
  struct Part {
    std::span<const double> marginals;  // By variable, then by state.
    std::span<const int> explanation;   // By variable, if the case has an explanation.
    Remarks remarks;
    const Remarks* coverage = nullptr;  // More of them, which many parts may share.
  };
  std::optional<double> log_evidence;
  std::optional<double> mpe_log_probability;
  std::vector<Part> parts;  // By agent.
  Remarks remarks;
};

// Quotes every name once, so that a case costs little more than its digits. Thread-safe.
class AnswerFormat {
 public:
  explicit AnswerFormat(std::vector<Reported> agents);

  // Appends one line.
  void AppendJson(const CaseAnswer& answer, std::string& out) const;
  // A table for each agent, under its name if there are several.
  std::string Text(const CaseAnswer& answer) const;

 private:
  // Short strings, end to end.
  class Texts {
   public:
    void Add(const std::string& text);
    // Returns the end of the copy. It may scribble on a few bytes more.
    char* Write(size_t index, char* out) const;
    // Enough for a copy of each.
    size_t room() const { return bytes_.size(); }

   private:
    std::string bytes_;
    std::vector<size_t> starts_ = {0};
  };

  struct Fragments {
    std::string opening;
    Texts before_marginal;  // By variable, then by state.
    Texts assignments;      // Likewise.
  };

  static void AppendMarginals(const Fragments& fragments, std::span<const double> marginals,
                              std::string& out);
  void AppendExplanation(size_t agent, std::span<const int> states, std::string& out) const;

  std::vector<Reported> agents_;
  std::vector<Fragments> fragments_;
};

}  // namespace sepset
