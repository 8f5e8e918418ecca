#include "agent/audit/audit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <random>

#include "agent/audit/audit_labels.h"
#include "agent/audit/audit_text.h"
#include "sepset/v1/peer.pb.h"
#include "tests/support/status.h"

namespace sepset::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// Each linkage is its variables' places. All but the first are conditional on their first variable.
// Variable 2 is called `prefix`2, and has the states s0, s1, ...
Audit::Layout NewLayout(const std::vector<int>& state_counts,
                        const std::vector<std::vector<int>>& linkages,
                        std::string_view prefix = "v") {
  auto layout = std::make_shared<v1::LinkLayout>();
  for (const int states : state_counts) {
    v1::LinkLayout::Variable& variable = *layout->add_variables();
    variable.set_name(fmt::format("{}{}", prefix, layout->variables_size() - 1));
    for (int state = 0; state < states; ++state) variable.add_states(fmt::format("s{}", state));
  }
  for (const std::vector<int>& places : linkages) {
    v1::LinkLayout::Linkage& linkage = *layout->add_linkages();
    linkage.mutable_variables()->Add(places.begin(), places.end());
    if (layout->linkages_size() > 1) linkage.add_separator(places[0]);
  }
  return layout;
}

std::vector<LabelledTable> TablesOf(const AuditRecord& record, const v1::AuditEntry& entry) {
  const v1::LinkLayout* const layout = record.LayoutOf(entry);
  if (layout == nullptr) return {};
  return LabelNumbers(entry, *MessageIn(entry), *layout);
}

class AuditTest : public ::testing::Test {
 protected:
  AuditTest() {
    std::string pattern = fs::temp_directory_path() / "sepset-audit-XXXXXX";
    folder_ = mkdtemp(pattern.data());
  }
  ~AuditTest() override { fs::remove_all(folder_); }

  static v1::DistributeBeliefRequest WithBelief(int entries, uint64_t sequence = 1) {
    v1::DistributeBeliefRequest request;
    request.mutable_report()->set_sequence(sequence);
    request.mutable_report()->mutable_belief()->mutable_values()->Resize(entries, 0.25);
    return request;
  }

  size_t Bytes() const {
    size_t bytes = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(folder_))
      bytes += file.file_size();
    return bytes;
  }

  fs::path folder_;
};

TEST_F(AuditTest, StaysWithinItsSizeAcrossRestartsAndKeepsTheLatest) {
  v1::ShareMarksRequest marks;
  marks.mutable_side()->add_parentless(std::string(100'000, 'x'));
  uint64_t sequence = 0;
  for (int start = 0; start < 5; ++start) {
    const std::unique_ptr<Audit> audit = Value(Audit::Open(folder_));
    for (int i = 0; i < 50; ++i) {
      ASSERT_OK(audit->Record("valve", marks));
      ASSERT_OK(audit->RecordError("valve", "ShareMarks", Aborted("{:100000}", "")));
    }
    for (int i = 0; i < 5000; ++i) ASSERT_OK(audit->Record("valve", WithBelief(120, ++sequence)));
    EXPECT_LE(Bytes(), Audit::kMaxBytes);
  }
  const AuditRecord record = Value(ReadAudit(folder_));
  EXPECT_EQ(record.entries.back().message(), WithBelief(120, sequence).SerializeAsString());
  EXPECT_THAT(record.gaps, ::testing::Contains("Older beliefs have made room for newer."));
}

TEST_F(AuditTest, RoutineMessagesPushNoBeliefOut) {
  const std::unique_ptr<Audit> audit = Value(Audit::Open(folder_));
  ASSERT_OK(audit->Record("valve", WithBelief(2)));
  v1::DistributeBeliefRequest greeting;
  greeting.add_unreachable(std::string(900, 'x'));
  for (int i = 0; i < 10'000; ++i) ASSERT_OK(audit->Record("valve", greeting));
  EXPECT_THAT(AuditText(Value(ReadAudit(folder_)).entries.front()), HasSubstr("0.25, 0.25"));
}

TEST_F(AuditTest, ALargeBeliefIsCutShortAndSaysSo) {
  ASSERT_OK(Value(Audit::Open(folder_))->Record("valve", WithBelief(1'000'000)));
  EXPECT_LT(Bytes(), 1024);
  EXPECT_THAT(AuditText(Value(ReadAudit(folder_)).entries.at(0)), HasSubstr("(1000000 in all)"));
}

TEST_F(AuditTest, GoesOnAfterATornEntryAndReportsIt) {
  ASSERT_OK(Value(Audit::Open(folder_))->Record("before", WithBelief(2)));
  std::ofstream(folder_ / "audit-beliefs.0", std::ios::app) << "half of an entry";
  ASSERT_OK(Value(Audit::Open(folder_))->Record("after", WithBelief(2)));
  const AuditRecord record = Value(ReadAudit(folder_));
  ASSERT_EQ(record.entries.size(), 2);
  EXPECT_EQ(record.entries[1].neighbour(), "after");
  EXPECT_THAT(record.gaps, ElementsAre(HasSubstr("is damaged")));
}

TEST_F(AuditTest, ShowsABeliefsNumbersBesideTheirStates) {
  v1::DistributeBeliefRequest request;
  v1::Belief& belief = *request.mutable_report()->mutable_belief();
  belief.set_cases(1);
  belief.set_support("\x37");
  for (const double value : {0.5, 1.25, 1.0, 0.25, 0.75}) belief.add_values(value);
  belief.add_scales(-3);
  ASSERT_OK(
      Value(Audit::Open(folder_))->Record("valve", request, NewLayout({2, 2}, {{0}, {0, 1}})));
  const AuditRecord record = Value(ReadAudit(folder_));
  const v1::AuditEntry& entry = record.entries.at(0);
  EXPECT_EQ(AuditText(entry, record.LayoutOf(entry)),
            AuditText(entry) + R"(  report.belief.values over v0:
    v0=s0  0.5 * 2^-3
    v0=s1  1.25 * 2^-3
  report.belief.values over v1 given v0:
    v0=s0  v1=s0  1
    v0=s1  v1=s0  0.25
    v0=s1  v1=s1  0.75
    (0 for all other states)
)");
}

// Each value spells out its own case, linkage and states, digit by digit.
TEST_F(AuditTest, LabelsEveryRecordedNumberOfRandomBeliefs) {
  const std::unique_ptr<Audit> audit = Value(Audit::Open(folder_));
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const int most_states = round % 2 == 0 ? 3 : 30;
    std::vector<int> states(3);
    for (int& count : states) count = 1 + random() % most_states;
    const int one_in = std::array{1, 2, 200}[round % 3];
    v1::CollectBeliefResponse response;
    v1::Belief& belief = *response.mutable_report()->mutable_belief();
    belief.set_cases(round % 5 == 0 ? 1 : 1 + random() % 20);
    std::vector<int> listed;
    std::string support;
    int entries = 0;
    for (const int linkage : {0, 1}) {
      for (int i = 0; i < states[linkage] * states[linkage + 1]; ++i, ++entries) {
        support.resize(entries / 8 + 1);
        if (random() % one_in != 0) continue;
        support.back() |= 1 << entries % 8;
        listed.push_back(linkage * 10'000 + i / states[linkage + 1] * 100 +
                         i % states[linkage + 1]);
      }
    }
    if (one_in > 1) belief.set_support(support);
    for (int first = 0; first < belief.cases(); first += 8) {
      for (const int entry : listed) {
        for (int index = first; index < std::min(first + 8, belief.cases()); ++index) {
          belief.add_values((index + 1) * 100'000 + entry);
        }
      }
    }
    ASSERT_OK(audit->Record("valve", response, NewLayout(states, {{0, 1}, {1, 2}})));
  }

  const AuditRecord record = Value(ReadAudit(folder_));
  int supports_cut = 0;
  for (const v1::AuditEntry& entry : record.entries) {
    supports_cut += entry.abridged().count("report.belief.support");
    size_t labelled = 0;
    for (const LabelledTable& table : TablesOf(record, entry)) {
      labelled += table.numbers.size();
      EXPECT_TRUE(table.rest != LabelledTable::Rest::kZero ||
                  !entry.abridged().contains(table.field));
      for (const LabelledTable::Number& number : table.numbers) {
        const auto state = [&](int i) {
          return std::stoi(std::string(number.states[i].substr(1)));
        };
        ASSERT_EQ(number.value, number.case_number * 100'000 + table.given.size() * 10'000 +
                                    state(0) * 100 + state(1));
      }
    }
    v1::CollectBeliefResponse recorded;
    ASSERT_TRUE(recorded.ParseFromString(entry.message()));
    ASSERT_EQ(labelled, recorded.report().belief().values_size());
  }
  EXPECT_GT(supports_cut, 20);
}

TEST_F(AuditTest, LabelsNothingThatDoesNotFitItsLayout) {
  const std::unique_ptr<Audit> audit = Value(Audit::Open(folder_));
  v1::DistributeBeliefRequest request = WithBelief(4);
  request.mutable_report()->mutable_belief()->set_cases(1);
  ASSERT_OK(audit->Record("no layout", request));
  ASSERT_OK(audit->Record("another size", request, NewLayout({3}, {{0}})));
  ASSERT_OK(audit->Record("no such variable", request, NewLayout({4}, {{1}})));
  ASSERT_OK(audit->Record("no states", request, NewLayout({0}, {{0}})));
  request.mutable_report()->mutable_belief()->set_support("\x07");
  ASSERT_OK(audit->Record("another support", request, NewLayout({4}, {{0}})));
  const AuditRecord record = Value(ReadAudit(folder_));
  ASSERT_EQ(record.entries.size(), 5);
  for (const v1::AuditEntry& entry : record.entries) {
    EXPECT_EQ(AuditText(entry, record.LayoutOf(entry)), AuditText(entry));
    EXPECT_THAT(AuditJson(entry, record.LayoutOf(entry)), Not(HasSubstr("tables")));
  }
}

TEST_F(AuditTest, EveryEntryKeepsItsOwnLayoutAsOlderOnesMakeRoom) {
  v1::DistributeBeliefRequest request = WithBelief(100);
  request.mutable_report()->mutable_belief()->set_cases(1);
  for (int start = 0; start < 3; ++start) {
    const std::unique_ptr<Audit> audit = Value(Audit::Open(folder_));
    const std::array layouts = {NewLayout({100}, {{0}}, fmt::format("pump{}_", start)),
                                NewLayout({10, 10}, {{0, 1}}, fmt::format("valve{}_", start))};
    for (int i = 0; i < 5000; ++i) {
      const Audit::Layout& layout = layouts[i % 2];
      ASSERT_OK(audit->Record(layout->variables(0).name(), request, layout));
    }
  }
  const AuditRecord record = Value(ReadAudit(folder_));
  EXPECT_THAT(record.gaps, ElementsAre("Older beliefs have made room for newer."));
  EXPECT_LT(record.layouts.size(), 20);
  for (const v1::AuditEntry& entry : record.entries) {
    ASSERT_NE(record.LayoutOf(entry), nullptr);
    ASSERT_EQ(record.LayoutOf(entry)->variables(0).name(), entry.neighbour());
  }
}

TEST_F(AuditTest, LabelsVectorsCaseByCase) {
  v1::ShareVectorsRequest request;
  request.add_vectors()->set_repeat(true);
  v1::EventsVector& vector = *request.add_vectors();
  for (const double log : {-1.0, -2.0, -3.0, -HUGE_VAL}) vector.add_log_likelihoods(log);
  ASSERT_OK(Value(Audit::Open(folder_))->Record("east", request, NewLayout({2}, {{0}})));
  const AuditRecord record = Value(ReadAudit(folder_));
  const v1::AuditEntry& entry = record.entries.at(0);
  const std::string json = AuditJson(entry, record.LayoutOf(entry));
  EXPECT_THAT(json, HasSubstr(R"("tables": [{"field": "vectors[1].log_likelihoods")"));
  EXPECT_THAT(json, HasSubstr(R"({"case": 2, "states": {"v0": "s1"}, "value": "-Infinity")"));
}

}  // namespace
}  // namespace sepset::testing
