#include "common/cli/table.h"

#include <gtest/gtest.h>

#include "common/base/text.h"

namespace sepset {
namespace {

TEST(Table, AlignsByWidthOnTheScreen) {
  Table table({{"name"}, {"n", true}, {"note"}});
  table.AddRow({"圧力計", "100", "wide"});
  table.AddRow({"e\u0301", "7"});
  table.AddRow({"a\tb", "", "tab"});
  EXPECT_EQ(table.ToString(),
            "name      n  note\n"
            "圧力計  100  wide\n"
            "e\u0301         7\n"
            "a\\x09b       tab\n");
}

TEST(Table, MayHaveNoHeadings) {
  Table table({{""}, {""}});
  table.AddRow({"a", "b"});
  EXPECT_EQ(table.ToString(), "a  b\n");
}

TEST(Printable, EscapesWhatCouldDriveATerminal) {
  EXPECT_EQ(Printable("größe\x1b[2J\r\x7f"), "größe\\x1b[2J\\x0d\\x7f");
  EXPECT_EQ(Printable("\u009b\u202e\u202c"), "\\u009b\\u202e\\u202c");
  EXPECT_EQ(Printable("a\x9b\xe2\x82"), "a\\x9b\\xe2\\x82");
}

TEST(ProbabilityBar, TellsTheUnlikelyFromTheImpossible) {
  EXPECT_EQ(ProbabilityBar(0), "0.0000   ");
  EXPECT_EQ(ProbabilityBar(3e-7), "3.0e-07  ");
  EXPECT_EQ(ProbabilityBar(0.1), "0.1000   ██");
  EXPECT_TRUE(ProbabilityBar(1 - 3e-7).starts_with(">0.9999  █"));
  EXPECT_TRUE(ProbabilityBar(1).starts_with("1.0000   █"));
}

}  // namespace
}  // namespace sepset
