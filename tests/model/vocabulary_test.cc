#include "common/model/vocabulary.h"

#include "tests/support/status.h"

namespace sepset::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Vocabulary Plant() {
  return Vocabulary({
      {"flow", {"no", "yes"}, {"pump", "valve"}},
      {"wear", {"low", "Low", "Élevé "}, {"pump"}},
      {"wear", {"2", "0", "01"}, {"valve"}},
      {"in/out=1", {">=7.5", "a,b", "c:1"}, {"pump"}},
      {"FLOW", {"off"}, {"valve"}},
      {"pressure", {"ok"}, {"valve"}},
  });
}

TEST(Vocabulary, PrefersAnExactNameAndThenTheOnlyOneThatFits) {
  const Vocabulary plant = Plant();
  EXPECT_EQ(Value(plant.Find("flow")), 0);
  EXPECT_EQ(Value(plant.Find("FLOW")), 4);
  EXPECT_EQ(Value(plant.Find(" Pressure\u00A0")), 5);
  EXPECT_THAT(Error(plant.Find("Flow")), HasSubstr("ambiguous"));
  EXPECT_EQ(Value(plant.FindState(1, "Low")), 1);
  EXPECT_EQ(Value(plant.FindState(1, "e\u0301levÉ")), 2);
  EXPECT_THAT(Error(plant.FindState(1, "LOW")), HasSubstr(R"(write "low" or "Low")"));
}

TEST(Vocabulary, MatchesAmongManyStatesAsAmongFew) {
  for (const int padding : {0, 60'000}) {
    std::vector<std::string> states = {"low", "Low", "Élevé", "07", "-0", "nan"};
    for (int i = 0; i < padding; ++i) states.push_back(fmt::format("s{}", i));
    const Vocabulary vocabulary({{"x", states}});
    EXPECT_THAT(vocabulary.MatchingStates(0, "Low"), ElementsAre(1));
    EXPECT_THAT(vocabulary.MatchingStates(0, "LOW"), ElementsAre(0, 1));
    EXPECT_THAT(vocabulary.MatchingStates(0, " élevé"), ElementsAre(2));
    EXPECT_THAT(vocabulary.MatchingStates(0, "7.0"), ElementsAre(3));
    EXPECT_THAT(vocabulary.MatchingStates(0, "0"), ElementsAre(4));
    EXPECT_THAT(vocabulary.MatchingStates(0, "+nan"), ElementsAre());
    for (int i = 0; i < padding; ++i) {
      ASSERT_EQ(Value(vocabulary.FindState(0, fmt::format("S{}", i))), 6 + i);
    }
  }
}

TEST(Vocabulary, TellsPrivateVariablesApartByAgent) {
  const Vocabulary plant = Plant();
  EXPECT_EQ(Error(plant.Find("wear")), R"("wear" is ambiguous: write "pump/wear" or "valve/wear")");
  EXPECT_EQ(Value(plant.Find("valve/wear")), 2);
  EXPECT_EQ(Value(plant.Find("Pump/WEAR")), 1);
  EXPECT_EQ(Value(plant.Find("valve/flow")), 0);
  EXPECT_EQ(Value(plant.Find("pump/in/out=1")), 3);
  EXPECT_THAT(Error(plant.Find("pump/pressure")), HasSubstr("unknown variable"));
  EXPECT_EQ(Value(Vocabulary(Model{.variables = {{"a"}, {"b"}}}, "solo").Find("solo/b")), 1);
}

TEST(Vocabulary, TakesANumberForTheStateThatSpellsItAndNeverForAnIndex) {
  const Vocabulary plant = Plant();
  EXPECT_EQ(Value(plant.FindState(2, "0")), 1);
  EXPECT_EQ(Value(plant.FindState(2, "2.0")), 0);
  EXPECT_EQ(Value(plant.FindState(2, "1")), 2);
  EXPECT_EQ(Error(plant.FindState(0, "1")),
            R"("flow" has no state "1"; the choices are "no", "yes")");
}

TEST(Vocabulary, SuggestsTheNearestName) {
  EXPECT_EQ(Error(Plant().Find("persure")),
            R"(unknown variable "persure"; did you mean "pressure"?)");
  EXPECT_THAT(Error(Plant().Find("vlave/wear")), HasSubstr(R"(did you mean "valve/wear"?)"));
  EXPECT_THAT(Error(Plant().Find("\xFF\n")), HasSubstr(R"("\xff\n")"));
}

TEST(Vocabulary, ParsesFindingsWhoseNamesHoldPunctuation) {
  const Vocabulary plant = Plant();
  EXPECT_EQ(Value(plant.ParseFinding("in/out=1=>=7.5")), (Finding{3, 0}));
  EXPECT_EQ(Value(plant.ParseFinding("pressure = OK")), (Finding{5, 0}));
  EXPECT_THAT(Error(plant.ParseFinding("in/out=1=>=8")), HasSubstr(R"(has no state ">=8")"));
  EXPECT_THAT(Error(plant.ParseFinding("wear=low")), HasSubstr("ambiguous"));
  EXPECT_THAT(Error(plant.ParseFinding("flow")), HasSubstr("VAR=STATE"));
}

TEST(Vocabulary, ParsesLikelihoods) {
  const Vocabulary plant = Plant();
  EXPECT_EQ(Value(plant.ParseLikelihood("flow=0.5, 3")), (Likelihood{0, {0.5, 3}}));
  EXPECT_THAT(Value(plant.ParseLikelihood("in/out=1=c:1:3,a,b:2, >=7.5:1e-3")).weights,
              ElementsAre(1e-3, 2, 3));
  const char* const faults[][2] = {
      {"flow=1", "1 weights for 2 states (no, yes)"},
      {"flow=1,x", R"("x", which is not a number)"},
      {"flow=1,-1", "not negative"},
      {"flow=no:inf,yes:1", "finite"},
      {"flow=nan,1", "finite"},
      {"flow=no:1", R"(no weight to "yes")"},
      {"flow=no:1,no:2", R"(gives "no" twice)"},
      {"flow=no:1,yse:2", R"(did you mean "yes"?)"},
      {"flow=no:x,yes:2", "needs STATE:WEIGHT"},
  };
  for (const auto& [text, message] : faults) {
    EXPECT_THAT(Error(plant.ParseLikelihood(text)), HasSubstr(message));
  }
}

}  // namespace
}  // namespace sepset::testing
