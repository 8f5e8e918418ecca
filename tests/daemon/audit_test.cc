#include "agent/daemon/audit.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "agent/cli/audit_text.h"
#include "sepset/v1/peer.pb.h"
#include "tests/support/status.h"

namespace sepset::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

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

}  // namespace
}  // namespace sepset::testing
