// A fixture that reads models from text.
#pragma once

#include <zlib.h>

#include "common/model/read_model.h"
#include "tests/model/files.h"

namespace sepset::testing {

class ModelTest : public FileTest {
 protected:
  Model Read(std::string_view name, std::string_view text) const {
    return Value(ReadModel(Write(name, text)));
  }
  std::string Refusal(std::string_view name, std::string_view text) const {
    return ErrorOf(ReadModel(Write(name, text)));
  }

  std::filesystem::path WriteGzip(std::string_view name, std::string_view text) const {
    gzFile file = gzopen((folder_ / name).c_str(), "w");
    gzfwrite(text.data(), 1, text.size(), file);
    gzclose(file);
    return folder_ / name;
  }
};

inline void ExpectSame(const Model& actual, const Model& expected) {
  ASSERT_EQ(actual.variables.size(), expected.variables.size());
  for (size_t i = 0; i < actual.variables.size(); ++i) {
    EXPECT_EQ(actual.variables[i].name, expected.variables[i].name);
    EXPECT_EQ(actual.variables[i].states, expected.variables[i].states);
    EXPECT_EQ(actual.variables[i].parents, expected.variables[i].parents);
    EXPECT_EQ(actual.variables[i].table, expected.variables[i].table);
  }
}

// What each format's tests spell out. No two rows are alike, and the parents differ in size, so a
// table read in a wrong order is a different one.
inline Model Kiln() {
  return {.variables = {
              {"fuel", {"wood", "gas"}, {}, {0.25, 0.75}},
              {"clay", {"red", "grey", "white"}, {}, {0.5, 0.3, 0.2}},
              {"pot",
               {"whole", "cracked"},
               {0, 1},
               {0.1, 0.9, 0.2, 0.8, 0.3, 0.7, 0.4, 0.6, 0.55, 0.45, 1, 0}},
          }};
}

}  // namespace sepset::testing
