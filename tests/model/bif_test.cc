// BIF's dialects, and through them the validation that all formats share.

#include <absl/strings/str_replace.h>

#include <random>

#include "common/model/moral_graph.h"
#include "common/model/write_bif.h"
#include "tests/model/models.h"

namespace sepset::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Bif = ModelTest;

constexpr char kKiln[] = R"(network unknown {
}
variable fuel { type discrete [ 2 ] { wood, gas }; }
variable clay { type discrete [ 3 ] { red, grey, white }; }
variable pot { type discrete [ 2 ] { whole, cracked }; }
probability ( fuel ) { table 0.25, 0.75; }
probability ( clay ) { table 0.5, 0.3, 0.2; }
probability ( pot | fuel, clay ) {
  (gas, grey) 0.55, 0.45;
  (wood, red) 0.1, 0.9;
  (gas, white) 1, 0;
  (wood, white) 0.3, 0.7;
  (gas, red) 0.4, 0.6;
  (wood, grey) 0.2, 0.8;
}
)";

std::string KilnWith(const char* old_text, const char* new_text) {
  return absl::StrReplaceAll(kKiln, {{old_text, new_text}});
}

TEST_F(Bif, PlacesRowsByTheirLabels) { ExpectSame(Read("m.bif", kKiln), Kiln()); }

TEST_F(Bif, ReadsJavaBayesWithTheChildSlowestAndTablesFirst) {
  const Model model = Read("m.bif", R"bif(// A kiln
    network "A {kiln}" { property "made; by hand" ; property size = 5" wide ; }
    probability ( "pot" "fuel" "clay" ) { /* child
      first */ table .1 0.2 0.3 4.0E-1 +0.55 1. // whole; )
      0.9 0.8 0.7 0.6 0.45 1e-999 ; }
    variable "fuel" { property "position = (1, 2)" ; type discrete[2] { "wood" "gas" }; }
    VARIABLE clay { type discrete[3] { red grey white }; }
    variable "pot" { type discrete[2] { "whole" "cracked" }; }
    probability ( "fuel" ) { table 0.25 0.75 ; }
    probability ( clay ) { default 0.5 0.3 0.2; })bif");
  ExpectSame(model, Kiln());
}

TEST_F(Bif, FillsOnlyTheOtherRowsFromTheDefault) {
  ExpectSame(Read("m.bif", KilnWith("(wood, red)", "default")), Kiln());
}

TEST_F(Bif, TakesUnquotedNamesWithSpacesAndBrackets) {
  const Model model = Read("m.bif", R"(
    variable wind speed { type discrete [ 6 ] { (0, 5], [5;9[, very high (9+), >=7.5, a/b, (x) }; }
    variable b { type discrete [ 1 ] { only one }; }
    probability ( wind speed ) { table 1, 0, 0, 0, 0, 0; }
    probability ( b | wind speed ) {
      ((0, 5]) 1; ([5;9[) 1; ( very high (9+) ) 1; (>=7.5) 1; (a/b) 1; ((x)) 1; })");
  EXPECT_EQ(model.variables[0].name, "wind speed");
  EXPECT_THAT(model.variables[0].states,
              ElementsAre("(0, 5]", "[5;9[", "very high (9+)", ">=7.5", "a/b", "(x)"));
  EXPECT_THAT(model.variables[1].states, ElementsAre("only one"));
}

TEST_F(Bif, NormalisesARowWithinTwoPerCent) {
  EXPECT_THAT(Read("m.bif", KilnWith("0.25, 0.75", "0.49, 0.49")).variables[0].table,
              ElementsAre(0.5, 0.5));
}

TEST_F(Bif, ReadsAnyLineEndingsMarkAndGzip) {
  ExpectSame(Read("m.BIF", "\xEF\xBB\xBF" + KilnWith("\n", "\r\n")), Kiln());
  ExpectSame(Read("m.bif", "// caf\xE9\r" + KilnWith("\n", "\r")), Kiln());
  const std::filesystem::path path = WriteGzip("m.Bif.GZ", kKiln);
  ExpectSame(Value(ReadModel(path)), Kiln());
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 4);
  EXPECT_EQ(ErrorOf(ReadModel(path)), "m.Bif.GZ: the gzip data is damaged or cut short");
}

TEST_F(Bif, NamesTheLineAndTheVariableOfEachFault) {
  const char* const faults[][3] = {
      {"  (gas, red) 0.4, 0.6;\n", "", R"(8: the row of "pot" for fuel=gas, clay=red is missing)"},
      {"(gas, red)", "(gas, grey)", R"(13: the row of "pot" for fuel=gas, clay=grey is given tw)"},
      {"(gas, red)", "(gas, gray)", R"("clay" has no state "gray"; did you mean "grey"?)"},
      {"(gas, red)", "(gas)", R"(13: a row of "pot" names 1 states for 2 parents)"},
      {"0.4, 0.6", "0.4", R"(13: a row of "pot" needs 2 numbers, but has 1)"},
      {"0.4, 0.6", "0.4, 0.57", "13: the row of \"pot\" for fuel=gas, clay=red sums to 0.97"},
      {"0.25, 0.75", "-0.25, 1.25", R"(6: the row of "fuel" holds the negative number -0.25)"},
      {"0.25, 0.75", "nan, 1", R"(6: the row of "fuel" holds a number that is not finite)"},
      {"0.25, 0.75", "1e999, 1", R"(6: the row of "fuel" holds a number that is not finite)"},
      {"0.25, 0.75", "0, 0", R"(6: the row of "fuel" is all zeros)"},
      {"0.25, 0.75", "0.25.75", R"(6: expected a number or ";" for "fuel", but found "0.25.75")"},
      {"0.25, 0.75", "0,25, 0,75", R"(6: the table of "fuel" needs 2 numbers, but has 4)"},
      {"variable clay", "variable fuel", R"(4: "fuel" is declared twice)"},
      {"{ wood, gas }", "{ gas, gas }", R"(3: "fuel" has the state "gas" twice)"},
      {"[ 3 ]", "[ 4 ]", R"(4: "clay" declares 4 states, but lists 3)"},
      {"| fuel, clay", "| fuel, caly", R"(names "caly", which is not declared; did you mean "cl)"},
      {"| fuel, clay", "| fuel, fuel", R"(8: "pot" has the parent "fuel" twice)"},
      {"( clay ) {", "( fuel ) {", R"(7: "fuel" has two tables)"},
      {"probability ( fuel )", "//", R"(3: "fuel" has no table)"},
      {"( fuel ) { table", "( fuel | pot ) { default",
       "6: the arcs form a directed cycle: fuel -> pot -> fuel"},
      {"( fuel ) { table", "( fuel | fuel ) { default", "cycle: fuel -> fuel"},
      {"discrete [ 3 ]", "continuous", R"(4: "clay" is of type "continuous")"},
      {"whole", "enti\xE8re", R"(5: the name "enti\xe8re" is not UTF-8)"},
      {"whole", "\"whole", "5: the quote that opens here is never closed"},
  };
  for (const auto& [old_text, new_text, message] : faults) {
    EXPECT_THAT(Refusal("m.bif", KilnWith(old_text, new_text)),
                ::testing::AllOf(::testing::StartsWith("m.bif:"), HasSubstr(message)));
  }
}

TEST_F(Bif, ExplainsAFileThatIsNoModel) {
  EXPECT_EQ(Refusal("m.bif", ""), "m.bif:1: the file declares no variables");
  EXPECT_THAT(Refusal("m.bif", {"\xFF\xFEn\0", 4}), HasSubstr("UTF-16"));
  EXPECT_THAT(Refusal("m.dne", kKiln), HasSubstr(".xdsl"));
  EXPECT_EQ(ErrorOf(ReadModel(folder_ / "no.bif")), "no.bif: No such file or directory");
}

TEST_F(Bif, RefusesAHugeTableBeforeAllocatingIt) {
  std::string text;
  std::string parents;
  for (int i = 0; i <= 70; ++i) {
    text += fmt::format("variable v{} {{ type discrete [2] {{a, b}}; }}\n", i);
    parents += fmt::format(" v{}", i);
  }
  EXPECT_THAT(Refusal("m.bif", text + "probability (" + parents + ") { default 1 0; }"),
              HasSubstr(R"(72: the table of "v0" takes the model over the limit)"));
}

TEST_F(Bif, ReadsALongChainChildrenFirst) {
  constexpr int kLength = 100'000;
  Model chain;
  for (int i = 1; i < kLength; ++i) chain.variables.push_back({std::to_string(i), {"s"}, {i}, {1}});
  chain.variables.push_back({"root", {"s"}, {}, {1}});
  EXPECT_EQ(MoralGraph(Read("m.bif", ToBif(chain))).Edges().size(), kLength - 1);
}

TEST_F(Bif, WritesAnyNamesAndAllDigits) {
  std::mt19937 random(1);
  const std::vector<std::string> pieces = {"a", "7",  " ", "\"",    "\\", "/", "*",
                                           ",", ";",  "(", ")",     "[",  "{", "}",
                                           "|", "\n", "é", "table", "-",  "=", "."};
  const auto name = [&](int unique) {
    std::string text = std::to_string(unique);
    for (int i = random() % 4; i > 0; --i) text.insert(0, pieces[random() % pieces.size()]);
    for (int i = random() % 3; i > 0; --i) text += pieces[2 + random() % (pieces.size() - 2)];
    return text;
  };
  for (int trial = 0; trial < 200; ++trial) {
    Model model;
    for (int id = 0; id < 5; ++id) {
      Variable variable{name(id)};
      for (int state = random() % 4; state >= 0; --state) variable.states.push_back(name(state));
      size_t rows = 1;
      for (int parent = id - 1; parent >= 0; --parent) {
        if (random() % 2 == 0) continue;
        variable.parents.push_back(parent);
        rows *= model.variables[parent].states.size();
      }
      while (rows-- > 0) {
        double left = 1;
        for (size_t state = 1; state < variable.states.size(); ++state) {
          left -= variable.table.emplace_back(left * std::generate_canonical<double, 53>(random));
        }
        variable.table.push_back(left);
      }
      model.variables.push_back(variable);
    }
    ExpectSame(Read("m.bif", ToBif(model)), model);
  }
}

TEST(MoralGraph, MarriesParents) {
  EXPECT_THAT(MoralGraph(Kiln()).Edges(), ElementsAre(Edge{0, 1}, Edge{0, 2}, Edge{1, 2}));
}

}  // namespace
}  // namespace sepset::testing
