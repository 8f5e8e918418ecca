// NET, XMLBIF, XDSL, UAI and bare graphs.

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <random>

#include "common/model/moral_graph.h"
#include "common/model/write_bif.h"
#include "tests/model/models.h"

namespace sepset::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Formats = ModelTest;

constexpr char kNet[] = R"(net { name = "50% \"done\"; nearly"; folder = "C:\";)"
                        " \t"
                        R"(
  size = (80 40); }
discrete node fuel { states = ("wood" "gas"); } % it's "fuel
node clay{ label = "two
lines"; states = (red grey white ); }
node pot { states = ("whole" "cracked"); }
potential (fuel |){ data = ( 10 30 ); }
potential ( clay ) { data = (5 3 2); experience = 10; }
potential (pot | fuel clay) {
  data = ((( 0.1 0.9 ) % wood (red
    ( 0.2 0.8 ) ( 0.3 0.7 )) (( 0.4 0.6 ) ( 0.55 0.45 ) ( 1. 0. )));
}
)";

constexpr char kXmlBif3[] = R"(<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]>
<BIF VERSION="0.3"><NETWORK><NAME>kiln</NAME>
<VARIABLE TYPE="nature"><NAME> fuel </NAME><OUTCOME>wood</OUTCOME><OUTCOME>gas</OUTCOME></VARIABLE>
<VARIABLE><NAME>clay</NAME>
  <OUTCOME>red</OUTCOME><OUTCOME><![CDATA[grey]]></OUTCOME><OUTCOME>wh&#105;te</OUTCOME></VARIABLE>
<variable><name>pot</name><outcome>whole</outcome><outcome>cracked</outcome></variable>
<DEFINITION><FOR>fuel</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>clay</FOR><TABLE>0.5 0.3 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>pot</FOR><GIVEN>fuel</GIVEN><GIVEN>clay</GIVEN>
  <TABLE>0.1 0.9 0.2 0.8 0.3 0.7 <!-- gas -->
  0.4 0.6 0.55 0.45 1 0</TABLE></DEFINITION>
</NETWORK></BIF>)";

constexpr char kXmlBif2[] = R"(<?XML VERSION="1.0"?><BIF><NETWORK>
<VARIABLE><NAME>fuel</NAME><TYPE>discrete</TYPE><VALUE>wood</VALUE><VALUE>gas</VALUE></VARIABLE>
<VARIABLE><NAME>clay</NAME><VALUE>red</VALUE><VALUE>grey</VALUE><VALUE>white</VALUE></VARIABLE>
<VARIABLE><NAME>pot</NAME><VALUE>whole</VALUE><VALUE>cracked</VALUE></VARIABLE>
<PROBABILITY><FOR>fuel</FOR><DEFAULT><TABLE>0.25 0.75</TABLE></DEFAULT></PROBABILITY>
<PROBABILITY><FOR>clay</FOR><ENTRY><TABLE>0.5 0.3 0.2</TABLE></ENTRY></PROBABILITY>
<PROBABILITY><FOR>pot</FOR><GIVEN>fuel</GIVEN><GIVEN>clay</GIVEN>
  <TABLE>0.1 0.2 0.3 0.4 0.55 1 0.9 0.8 0.7 0.6 0.45 0</TABLE></PROBABILITY>
</NETWORK></BIF>)";

constexpr char kXdsl[] = R"(<?xml version="1.0" encoding="ISO-8859-1"?><smile><nodes>
<cpt id="fuel"><state id="wood"/><state id="gas"/><probabilities>0.25 0.75</probabilities></cpt>
<cpt id="clay"><state id="red"/><state id="grey"/><state id="white"/>
  <probabilities>0.5 0.3 0.2</probabilities></cpt>
<cpt id="pot"><state id="whole"/><state id="cracked"/><parents>fuel clay</parents>
  <probabilities>0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.55 0.45 1 0</probabilities></cpt>
</nodes><extensions><genie><submodel id="s"><node id="pot"/></submodel></genie></extensions>
</smile>)";

constexpr char kUai[] = R"(BAYES
3
2 3 2
3
3 0 1 2 # the pot
1 1
1 0
12 0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.55 0.45 1 0
3 0.5 0.3 0.2
2 0.25 0.75)";

std::string With(const char* text, const std::string& old_text, const std::string& new_text) {
  return absl::StrReplaceAll(text, {{old_text, new_text}});
}

TEST_F(Formats, AllGiveTheSameNetwork) {
  ExpectSame(Read("m.net", kNet), Kiln());
  ExpectSame(Read("m.oobn", "class kiln { inputs = ();" + std::string(kNet) + "}"), Kiln());
  ExpectSame(Read("m.xml", kXmlBif3), Kiln());
  ExpectSame(Read("m.bif", kXmlBif3), Kiln());
  ExpectSame(Read("m.xml", kXmlBif2), Kiln());
  ExpectSame(Read("m.xdsl", kXdsl), Kiln());
  Model numbered = Kiln();
  for (int id = 0; Variable & variable : numbered.variables) {
    variable.name = std::to_string(id++);
    for (int index = 0; std::string & state : variable.states) state = std::to_string(index++);
  }
  ExpectSame(Read("m.uai", kUai), numbered);
}

TEST_F(Formats, NetNamesUnlabelledStatesAndTakesAnEmptyPotentialAsUniform) {
  const Model model = Read("m.net", R"(
    node a { states = ("" ""); subtype = number; state_values = (5 7.5); }
    node b { states = ("" ""); subtype = interval; state_values = (0 1 infinity); }
    node 3 { states = ("" "x "); }
    potential (a) {} potential (b | a) {} potential (3) {})");
  EXPECT_THAT(model.variables[0].states, ElementsAre("5", "7.5"));
  EXPECT_THAT(model.variables[1].states, ElementsAre("0 - 1", "1 - infinity"));
  EXPECT_THAT(model.variables[2].states, ElementsAre("0", "x "));
  EXPECT_THAT(model.variables[1].table, ElementsAre(0.5, 0.5, 0.5, 0.5));
}

TEST_F(Formats, NameTheLineAndTheVariableOfEachFault) {
  const std::string deep(3000, '(');
  const char* const faults[][5] = {
      {"m.net", kNet, "node pot", "continuous node pot", R"(6: "pot" is a continuous node)"},
      {"m.net", kNet, "node pot", "decision pot", R"(6: "pot" is a decision node)"},
      {"m.net", kNet, "node pot", "utility pot", R"(6: "pot" is a utility node)"},
      {"m.net", kNet, "data = (5", "model_data = (5", R"(8: "clay" is given by expressions)"},
      {"m.net", kNet, "data = ( 10", "dta = ( 10", R"(7: the potential of "fuel" has "dta" but)"},
      {"m.net", kNet, "10 30", "0 0", R"(7: the row of "fuel" is all zeros)"},
      {"m.net", kNet, "10 30", "10 x", R"(7: expected a number or a bracket for "fuel")"},
      {"m.net", kNet, "10 30", deep.c_str(), "7: expected at most 2000 open brackets"},
      {"m.net", kNet, "( 1. 0. )", "", R"(10: the table of "pot" needs 12 numbers, but has 10)"},
      {"m.xml", kXmlBif3, "nature", "decision", R"(4: "fuel" is of type "decision")"},
      {"m.xml", kXmlBif3, "0.55", "half", R"(12: expected a number for "pot", but found "half")"},
      {"m.xml", kXmlBif3, "</NETWORK>", "</NETWORK><NETWORK/>", "13: a second network"},
      {"m.xml", kXmlBif3, "<FOR>clay</FOR>", "", "9: a DEFINITION needs exactly one FOR"},
      {"m.xml", kXmlBif3, "</variable>", "</v>", "7: this is not valid XML"},
      {"m.xml", kXmlBif2, "BIF>", "html>", R"(1: the root element is "html")"},
      {"m.xdsl", kXdsl, "</nodes>", "<utility id='u'/></nodes>", R"(7: "u" is a node of type "ut)"},
      {"m.xdsl", kXdsl, "id=\"clay\"", "id='clay' dynamic='plate'", R"(3: "clay" is in a dynamic)"},
      {"m.uai", kUai, "BAYES", "MARKOV", "1: this is a MARKOV network"},
      {"m.uai", kUai, "3 0 1 2", "3 0 1 3", R"(5: expected a variable from 0 to 2, but found "3")"},
      {"m.uai", kUai, "12 0.1", "11 0.1", "8: expected a count of entries"},
      {"m.uai", kUai, "2 3 2", "2 60000 2", "3: the file is too short"},
      {"m.uai", kUai, "0.75", "0.75 1", "10: expected the end of the file"},
      {"m.graph", "a b\nb c", "c", "c d", R"(2: expected one node or the two of an edge)"},
  };
  for (const auto& [name, text, old_text, new_text, message] : faults) {
    EXPECT_THAT(Refusal(name, With(text, old_text, new_text)),
                ::testing::StartsWith(fmt::format("{}:{}", name, message)));
  }
}

TEST_F(Formats, AFileCutShortIsRefusedWhereverTheCut) {
  const std::pair<const char*, std::string> files[] = {
      {"m.bif", ToBif(Kiln())}, {"m.net", kNet}, {"m.xml", kXmlBif3}, {"m.uai", kUai}};
  for (const auto& [name, text] : files) {
    for (size_t size = 0; size + 1 < text.size(); ++size) {
      EXPECT_THAT(Refusal(name, text.substr(0, size)), ::testing::StartsWith(name)) << size;
    }
  }
}

TEST_F(Formats, XmlInLatin1GivesUtf8NamesAndTrueLines) {
  const std::string latin1 = With(kXdsl, "wood", std::string(300, '\xE9'));
  EXPECT_THAT(Read("m.xdsl", latin1).variables[0].states[0], ::testing::StartsWith("éé"));
  EXPECT_THAT(Refusal("m.xdsl", With(latin1.c_str(), "0.5 0.3", "0.5 x")), HasSubstr("m.xdsl:4:"));
}

std::string XdslWithGate(const std::string& kind, const std::string& contents) {
  return With(kXdsl, "</nodes>",
              fmt::format("<{0} id='gate'><state id='a'/><state id='b'/><state id='c'/>"
                          "<parents>clay fuel</parents>{1}</{0}></nodes>",
                          kind, contents));
}

TEST_F(Formats, XdslFromAgrumHasItsParentsReversed) {
  const std::string text = With(kXdsl, "fuel clay", "clay fuel");
  ExpectSame(Read("m.xdsl", With(text.c_str(), "<genie>", "<genie app='aGrUM 2.3.2'>")), Kiln());
  EXPECT_THAT(Refusal("m.xdsl", With(kXdsl, "<genie>", "<genie app='aGrUM 3.10.0'>")),
              ::testing::HasSubstr(R"(the order of the table of "pot" is in doubt)"));
}

TEST_F(Formats, XdslExpandsDeterministicNodes) {
  const auto gate = [](const std::string& results) {
    return XdslWithGate("deterministic", "<resultingstates>" + results + "</resultingstates>");
  };
  EXPECT_THAT(Read("m.xdsl", gate("a c b b c a")).variables[3].table,
              ::testing::ElementsAreArray({1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0}));
  EXPECT_THAT(Refusal("m.xdsl", gate("a c b b c d")), HasSubstr(R"("gate" has no state "d")"));
  EXPECT_THAT(Refusal("m.xdsl", gate("a")), HasSubstr("needs 6 resulting states, but has 1"));
}

TEST_F(Formats, XdslNoisyMaxAgreesWithEnumeratingTheDraws) {
  std::mt19937 random(2);
  std::vector<int> strengths = {0, 1, 2, 0, 1};
  for (int trial = 0; trial < 30; ++trial) {
    std::shuffle(strengths.begin(), strengths.begin() + 3, random);
    std::shuffle(strengths.begin() + 3, strengths.end(), random);
    std::vector<double> parameters;
    for (int row = 0; row < 6; ++row) {
      const double a = random() % 9 / 16.0;
      const double b = random() % 9 / 16.0;
      parameters.insert(parameters.end(), {a, b, 1 - a - b});
    }
    std::vector<double> expected(18);
    for (int clay = 0; clay < 3; ++clay) {
      for (int fuel = 3; fuel < 5; ++fuel) {
        for (int draws = 0; draws < 27; ++draws) {
          const int x = draws % 3, y = draws / 3 % 3, leak = draws / 9;
          expected[(strengths[clay] * 2 + strengths[fuel]) * 3 + std::min({x, y, leak})] +=
              parameters[clay * 3 + x] * parameters[fuel * 3 + y] * parameters[15 + leak];
        }
      }
    }
    const std::string gate = XdslWithGate(
        "noisymax", fmt::format("<strengths>{}</strengths><parameters>{}</parameters>",
                                absl::StrJoin(strengths, " "), absl::StrJoin(parameters, " ")));
    EXPECT_EQ(Read("m.xdsl", gate).variables[3].table, expected);  // Sixteenths are exact.
    EXPECT_THAT(Refusal("m.xdsl",
                        With(gate.c_str(), absl::StrJoin(strengths, " ") + "</s", "0 0 1 0 1</s")),
                HasSubstr(R"(must list each state of "clay" once)"));
  }
}

TEST_F(Formats, ANoBreakSpaceSeparatesNamesOrIsNamedAsTheFault) {
  EXPECT_EQ(Read("m.graph", "a\u00A0b\u00A0\n\u00A0 b c").edges.size(), 2);
  EXPECT_THAT(Refusal("m.bif", "variable a {\n\u00A0 type"), ::testing::HasSubstr("no-break"));
  EXPECT_THAT(Refusal("m.bif", "probability ( \u00A0 ) { }"), ::testing::HasSubstr("a name"));
  EXPECT_THAT(Refusal("m.net", "class c { discrete\u00A0node a { } }"),
              ::testing::HasSubstr("no-break"));
}

TEST_F(Formats, GraphKeepsEachEdgeOnceAndLoneNodes) {
  const Model model = Read("m.graph", "# nodes\r\nb\ta # edge\r\n\r\n lone\r\na b\r\na a\r\n07 b");
  EXPECT_EQ(model.kind, Model::Kind::kBareGraph);
  ASSERT_EQ(model.variables.size(), 4);
  EXPECT_EQ(model.variables[2].name, "lone");
  EXPECT_EQ(model.variables[3].name, "07");
  EXPECT_THAT(model.edges, ElementsAre(Edge{0, 1}, Edge{0, 3}));
  EXPECT_EQ(MoralGraph(model).Edges(), model.edges);
}

}  // namespace
}  // namespace sepset::testing
