// UAI files whose writers order tables against the format.

#include <absl/strings/str_replace.h>

#include "tests/model/models.h"

namespace sepset::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using UaiOrder = ModelTest;

std::string Commented(std::string_view table) {
  return fmt::format(
      "BAYES\n3\n2 2 2\n3\n1 0 # a\n1 1\t# b\n3 0 1 2 # c\n2 0.5 0.5\n2 0.2 0.8\n8 {}\n", table);
}

// One parent, and the layout of pgmpy.
std::string Pair(int states, std::string_view table) {
  return fmt::format("BAYES\n2\n2 {}\n2\n1 0\n2 0 1\n\n2\n0.25 0.75\n{}\n{}", states, 2 * states,
                     table);
}

TEST_F(UaiOrder, CommentsOnAllScopesMeanAgrum) {
  const std::string text = Commented("0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6");
  EXPECT_THAT(Refusal("m.uai", text), AllOf(HasSubstr("m.uai:10: "), HasSubstr("pyagrum.saveBN")));
  EXPECT_EQ(Read("m.uai", absl::StrReplaceAll(text, {{"# b", ""}})).variables[2].table[2], 0.2);
}

TEST_F(UaiOrder, AgrumsOrderDoesNotMatterInASymmetricTable) {
  EXPECT_EQ(Read("m.uai", Commented("1 0 0.2 0.8 0.2 0.8 0 1")).variables[2].table[2], 0.2);
}

TEST_F(UaiOrder, RowsThatFitOnlyWithTheChildSlowestMeanPgmpy) {
  for (const std::string& text :
       {Pair(3, "0.5 0.1 0.3 0.2 0.2 0.7"), Pair(3, "0.33 0.1 0.33 0.2 0.33 0.7"),
        Pair(2, "0.97 0.02 0.03 0.98"), Pair(2, "0.9999999 1e-08 1e-07 0.99999999")}) {
    EXPECT_THAT(Refusal("m.uai", text + "\n"), AllOf(HasSubstr("m.uai:10: "), HasSubstr("pgmpy")));
  }
}

TEST_F(UaiOrder, RowsThatFitTheFormatLoad) {
  EXPECT_EQ(Read("m.uai", Pair(2, "0.97 0.03 0.02 0.98\n")).variables[1].table[1], 0.03);
  EXPECT_EQ(Read("m.uai", Pair(2, "0.75 0.25 0.25 0.75")).variables[1].table[1], 0.25);
  EXPECT_NEAR(Read("m.uai", Pair(2, "0.667 0.334 0.332 0.667\n")).variables[1].table[1], 0.334,
              1e-3);
}

TEST_F(UaiOrder, WhereBothOrdersFitTheLayoutDecides) {
  const std::string text =
      "BAYES\n2\n3 3\n2\n1 0\n2 0 1\n\n3\n0.2 0.3 0.5\n9\n0.0 1.0 0.0 0.0 0.0 1.0 1.0 0.0 0.0";
  EXPECT_THAT(Refusal("m.uai", text), HasSubstr("laid out as by pgmpy"));
  EXPECT_THAT(Refusal("m.uai", absl::StrReplaceAll(text, {{"\n", "\r\n"}})), HasSubstr("pgmpy"));
  EXPECT_EQ(Read("m.uai", text + "\n").variables[1].table[1], 1);
}

TEST_F(UaiOrder, AFaultyRowIsNotBlamedOnAWriter) {
  EXPECT_THAT(Refusal("m.uai", Pair(2, "0.5 0.4 0.2 0.8")),
              AllOf(HasSubstr("sums to 0.9"), Not(HasSubstr("pgmpy"))));
}

}  // namespace
}  // namespace sepset::testing
