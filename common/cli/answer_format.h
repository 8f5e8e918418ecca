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

// What is printed after the probabilities, such as whose evidence they include, in each format.
struct Remarks {
  std::string json;  // Further members of the object, each with ", " before it.
  std::string text;  // Whole lines.
  std::string csv;   // Further cells of the row, each with a comma before it.
};

// The answer to one case. The spans point into the caller's memory.
struct CaseAnswer {
  struct Part {
    std::span<const double> marginals;  // By variable, then by state.
    std::span<const int> explanation;   // By variable, if the case has an explanation.
    Remarks remarks;
    const Remarks* coverage = nullptr;  // Further remarks, which many parts may share.
  };
  std::optional<double> log_evidence;
  std::optional<double> mpe_log_probability;
  std::vector<Part> parts;  // By agent.
  Remarks remarks;
};

// Writes its JSON by hand, since a batch prints millions of answers. The names are quoted once, in
// the constructor, so a case costs little more than its digits. Thread-safe.
class AnswerFormat {
 public:
  explicit AnswerFormat(std::vector<Reported> agents);

  // Appends one line.
  void AppendJson(const CaseAnswer& answer, std::string& out) const;
  // A table for each agent, under its name if there are several.
  std::string Text(const CaseAnswer& answer) const;

 private:
  // Short strings, stored end to end with padding after the last, so that they can be copied in
  // blocks of a fixed size.
  class PackedStrings {
   public:
    void Add(const std::string& text);
    // Copies one string to `out`, and returns the end of the copy. It may overwrite up to a block
    // beyond that end.
    char* Write(size_t index, char* out) const;
    // The size of a buffer that is large enough for writing every string once.
    size_t max_bytes() const { return bytes_.size(); }

   private:
    std::string bytes_;
    std::vector<size_t> starts_ = {0};
  };

  // The parts of one agent's JSON that are the same in every case.
  struct Fragments {
    std::string opening;
    PackedStrings before_marginal;  // By variable, then by state.
    PackedStrings assignments;      // `"variable": "state"`, in the same order.
  };

  static void AppendMarginals(const Fragments& fragments, std::span<const double> marginals,
                              std::string& out);
  void AppendExplanation(size_t agent, std::span<const int> states, std::string& out) const;

  std::vector<Reported> agents_;
  std::vector<Fragments> fragments_;
};

}  // namespace sepset
