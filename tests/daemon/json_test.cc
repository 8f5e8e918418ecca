#include "common/cli/json.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>

#include "common/cli/interpretation_format.h"

namespace sepset {
namespace {

TEST(JsonString, QuotesAndEscapes) {
  EXPECT_EQ(JsonString("a\"\\\n\x01é\xff"), "\"a\\\"\\\\\\n\\u0001é\ufffd\"");
}

TEST(JsonString, AgreesWithTheLibraryOnEveryByte) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string text = {'a', static_cast<char>(byte)};
    EXPECT_EQ(JsonString(text), Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
  }
}

TEST(JsonLine, KeepsTheOrderOfKeysAndSpacesOnlyOutsideStrings) {
  const Json object = {{"z", {1, true, nullptr}},
                       {"a,b:c", {{"list", Json::array()}, {"map", Json::object()}}}};
  EXPECT_EQ(JsonLine(object), R"({"z": [1, true, null], "a,b:c": {"list": [], "map": {}}})"
                              "\n");
}

TEST(JsonLine, ReplacesWhatIsNotUtf8InKeysAndValues) {
  EXPECT_EQ(JsonLine({{"k\xff", "v\xc3"}}), "{\"k\ufffd\": \"v\ufffd\"}\n");
}

TEST(JsonLine, EndsWithTheMembersOfAnotherObject) {
  EXPECT_EQ(JsonLine({{"a", 1}}, JsonMembers({{"b", 2}, {"c", "d"}})),
            "{\"a\": 1, \"b\": 2, \"c\": \"d\"}\n");
  EXPECT_EQ(JsonMembers(Json::object()), "");
}

TEST(JsonLine, WritesNumbersInTheirShortestForm) {
  EXPECT_EQ(JsonLine({{"n", {0.0, 1.0, 0.1, 1e-300, UINT64_MAX}}}),
            "{\"n\": [0, 1, 0.1, 1e-300, 18446744073709551615]}\n");
}

TEST(JsonLine, SpellsOutNumbersThatAreNotFinite) {
  EXPECT_EQ(JsonLine({{"n", {std::nan(""), HUGE_VAL, JsonFixed(-HUGE_VAL, 3)}}}),
            "{\"n\": [\"NaN\", \"Infinity\", \"-Infinity\"]}\n");
}

TEST(JsonCount, IsAWholeNumberOfAnySize) {
  EXPECT_EQ(JsonLine({{"n", {JsonCount(36), JsonCount(0x1p70)}}}),
            "{\"n\": [36, 1180591620717411303424]}\n");
  EXPECT_EQ(Json::parse(JsonLine({{"n", JsonCount(HUGE_VAL)}}))["n"].get<double>(),
            std::numeric_limits<double>::max());
}

TEST(DescribeCoverage, GivesAgesToTheMillisecond) {
  v1::Coverage coverage;
  coverage.add_sources()->set_agent("west");
  v1::Source& east = *coverage.add_sources();
  east.set_agent("east");
  east.set_age_seconds(1.23456);
  east.mutable_as_of()->set_seconds(60);
  east.set_holds_back(true);
  coverage.add_missing("north");
  EXPECT_EQ(DescribeCoverage(coverage).json,
            R"(, "exact": false, "rests_on": {"west": {"age_seconds": 0.000}, )"
            R"("east": {"age_seconds": 1.235, "as_of": "1970-01-01T00:01:00Z", )"
            R"("holds_back": true}}, "missing": ["north"])");
}

}  // namespace
}  // namespace sepset
