#include <sys/stat.h>

#include <thread>

#include "common/model/case_reader.h"
#include "tests/model/models.h"

namespace sepset::testing {
namespace {

using ::testing::HasSubstr;

class CaseFiles : public ModelTest {
 protected:
  // Each case as "(variable=state ...)", and then any error.
  std::string Show(const std::filesystem::path& path) const {
    const auto reader = CaseReader::Open(path, vocabulary_);
    if (!reader.ok()) return ErrorOf(reader);
    for (std::string shown;;) {
      const absl::StatusOr<Cases> cases = (*reader)->Read(2);
      if (!cases.ok() || cases->size() == 0) return shown + ErrorOf(cases);
      EXPECT_LE(cases->size(), 2);
      for (int i = 0; i < cases->size(); ++i) {
        std::string findings;
        for (const auto [variable, state] : cases->findings_of(i)) {
          findings += fmt::format("{}{}={}", findings.empty() ? "" : " ", variable, state);
        }
        shown += "(" + findings + ")";
      }
    }
  }
  std::string Csv(std::string_view text) const { return Show(Write("c.csv", text)); }
  std::string Evid(std::string_view text) const { return Show(Write("c.evid", text)); }

  Vocabulary vocabulary_{{{"fuel", {"wood", "gas"}},
                          {"clay", {"red", "grey", "white"}},
                          {"odd, one", {"NA", "a,\"b\"", "two\nlines", "5\""}},
                          {"0", {"0", "1"}},
                          {"1", {"0", "1"}}}};
};

TEST_F(CaseFiles, GiveTheSameHoweverTheyWereSaved) {
  for (const char* text : {
           "clay,fuel\ngrey,gas\n,wood\nwhite,\n",
           "clay;fuel\r\ngrey;gas\r\n;wood\r\nwhite;",
           "clay\tfuel\rgrey\tgas\r\twood\rwhite\t\r",
           "clay|fuel\ngrey|gas\n|wood\nwhite\n",
           "\xEF\xBB\xBF\"clay\",\"fuel\"\n\"grey\",\"gas\"\n\"\",\"wood\"\n\"white\",\"\"\n",
           " Clay , FUEL\n GREY , \" gas \"\n  ,Wood\nwhite\u00A0, \n",
           "\n\nclay,fuel\n\ngrey,gas\n  \n,wood\nwhite,\n\n\n",
           "sep=;\nFirings, by \"week;\nfuel;\n;\nclay;fuel\ngrey;gas\n;wood\nwhite;\n",
           "clay,fuel,,\ngrey,gas,,\nNA,wood,,\nwhite,?,,\n",
           ",Unnamed: 0,clay,fuel\n0,0,grey,gas\n1,1,,wood\n2,2,white,\n",
           ",clay,fuel\n0,grey,gas\n1,*,wood\n2,white,nan\n",
           "\"\",clay,fuel\n\"1\",grey,gas\n\"2\",#N/A,wood\n\"3\",white,NA\n",
       }) {
    EXPECT_EQ(Csv(text), "(1=1 0=1)(0=0)(1=2)") << text;
  }
}

TEST_F(CaseFiles, ARowOfEmptyCellsIsACaseExceptBelowTheData) {
  EXPECT_EQ(Csv("clay,fuel\n,\n\nred,\n,\n,\n,gas\n,\n\n , \n"), "()(1=0)()()(0=1)");
  EXPECT_EQ(Csv("clay;fuel\r\nred;\r\n?;\r\n;\r\n"), "(1=0)()");
  EXPECT_EQ(Csv("clay\tfuel\n\t\n \n"), "()");
  EXPECT_EQ(Csv("clay\n\"\"\n\n?\nred\n"), "()()(1=0)");
  EXPECT_EQ(Csv("clay,fuel\n"), "");
}

TEST_F(CaseFiles, WarnOfEmptyRowsThatAreNoCases) {
  const auto warning = [&](std::string_view text) {
    const auto reader = CaseReader::Open(Write("c.csv", text), vocabulary_);
    while (Value((*reader)->Read(1)).size() > 0) continue;
    return (*reader)->Warning();
  };
  EXPECT_THAT(warning("clay,fuel\n,\nred,\n\n,\n , \n"),
              HasSubstr("c.csv:5: skipped 2 empty rows"));
  EXPECT_THAT(warning("clay\nred\n\ngrey\n"), HasSubstr("c.csv:3: skipped 1 empty row;"));
  for (const char* text : {"clay,fuel\n,\nred,\n\n\n", "clay,fuel\n,\n", "clay\nred\n?\n"}) {
    EXPECT_EQ(warning(text), "") << text;
  }
}

TEST_F(CaseFiles, CellsMayHoldAnyState) {
  EXPECT_EQ(Csv("\"odd, one\"\nNA\n\"a,\"\"b\"\"\"\n\"two\nlines\"\n5\"\n?\n"),
            "(2=0)(2=1)(2=2)(2=3)()");
  EXPECT_EQ(Csv("1,0\n0,1.0\n"), "(4=0 3=1)");
}

TEST_F(CaseFiles, GiveTheCasesAboveAFaultAndThenNameIt) {
  EXPECT_EQ(Csv("fuel,clay\ngas,red\n\ngas,gray\n,\n"),
            R"((0=1 1=0)c.csv:4: "clay" has no state "gray"; did you mean "grey"?)");
  EXPECT_EQ(Csv("Title\nfeul;clay\n"), R"(c.csv:2: unknown variable "feul"; did you mean "fuel"?)");
  EXPECT_THAT(Csv("x,y\n0,1\n1,0\n"), HasSubstr(R"(c.csv:1: unknown variable "x")"));
  EXPECT_THAT(Csv("id,fuel\n7,gas\n"), HasSubstr("every column must be a variable"));
  EXPECT_THAT(Csv("fuel\ngas\nfuel,clay\nwood,red\n"), HasSubstr(R"((0=1)c.csv:3: "fuel" has no)"));
  EXPECT_THAT(Csv("fuel,cly\ngas,\nfuel,clay\n"), HasSubstr(R"(c.csv:1: unknown variable "cly")"));
  EXPECT_EQ(Csv("fuel,FUEL\n"), R"(c.csv:1: "FUEL" has two columns)");
  EXPECT_THAT(Csv("fuel\ngas,red\n"), HasSubstr(R"(c.csv:2: "red" is in column 2)"));
  EXPECT_EQ(Csv("fuel\n\"gas\nwood\n"), "c.csv:2: a quote in this row is never closed");
  EXPECT_THAT(Csv(""), HasSubstr("c.csv:1: the file needs a header"));
  EXPECT_THAT(Csv({"\xFF\xFE"
                   "f\0u\0",
                   6}),
              HasSubstr("UTF-16"));
}

TEST_F(CaseFiles, StreamFromGzipAndPipesAndCanBeCounted) {
  constexpr int kPairs = 40'000;
  std::string text = "fuel,clay\r\n";
  std::string expected;
  for (int i = 0; i < kPairs; ++i) {
    text += "gas,\r\nwood,white\r\n";
    expected += "(0=1)(0=0 1=2)";
  }
  EXPECT_TRUE(Show(WriteGzip("c.csv.gz", text)) == expected);
  EXPECT_NEAR(EstimateCaseCount(Write("c.csv", text)), 2 * kPairs, kPairs / 5.0);
  EXPECT_EQ(EstimateCaseCount(Write("c.csv", "fuel\ngas\nwood\n")), 2);

  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  EXPECT_EQ(EstimateCaseCount(folder_ / "pipe"), 1000);
  const std::jthread writer([&] { Write("pipe", text + "coal,\r\n"); });
  const std::string shown = Show(folder_ / "pipe");
  ASSERT_TRUE(shown.starts_with(expected));
  EXPECT_THAT(shown.substr(expected.size()), ::testing::StartsWith("pipe:80002: "));
}

TEST_F(CaseFiles, EvidHoldsOneCaseOrMany) {
  EXPECT_EQ(Evid("2 1 2 0 1\n"), "(1=2 0=1)");
  EXPECT_EQ(Evid("2\n 1 2\n 0 1\n"), "(1=2 0=1)");
  EXPECT_EQ(Evid("1\n2 1 2 0 1"), "(1=2 0=1)");
  EXPECT_EQ(Evid("1 2 1 2 0 1"), "(1=2 0=1)");
  EXPECT_EQ(Evid("3\r\n1 1 2\r\n0\r\n\r\n1 0 1 # last\r\n"), "(1=2)()(0=1)");
  EXPECT_EQ(Evid("0\n"), "()");
  EXPECT_THAT(Evid("1 5 0"), HasSubstr("c.evid:1: there is no variable 5"));
  EXPECT_THAT(Evid("1 0 2"), HasSubstr(R"(c.evid:1: "fuel" has no state 2)"));
  EXPECT_THAT(Evid("2 0 1"), HasSubstr("but found the end of the file"));
  EXPECT_EQ(Evid("1 0 1\n1 1"), "c.evid:2: the file goes on after all that its counts announce");
}

TEST_F(CaseFiles, EvidTakesIndicesAsNamesInASystemOfSeveralModels) {
  vocabulary_ = Vocabulary({{"1", {"0", "1"}, {"west"}}, {"0", {"0", "1"}, {"west", "east"}}});
  EXPECT_EQ(Evid("1 0 1"), "(1=1)");
  EXPECT_THAT(Evid("1 2 1"), HasSubstr("c.evid:1: in a system of several models"));
}

}  // namespace
}  // namespace sepset::testing
