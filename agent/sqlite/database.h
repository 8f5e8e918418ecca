// A SQLite connection whose failures are statuses.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/base/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace sepset {

// For one thread at a time. Damage gives kDataLoss, and a full disk kResourceExhausted.
class Database {
 public:
  using Parameter = std::variant<int64_t, std::string_view>;  // Bytes are bound as a blob.
  using Rows = std::vector<std::vector<std::string>>;         // Numbers come back as text.

  // The file must exist. Closing changes nothing in it, or in its write-ahead log.
  static absl::StatusOr<Database> Open(const std::filesystem::path& path);

  // Runs one statement, which stays prepared.
  absl::StatusOr<Rows> Query(std::string_view sql,
                             std::initializer_list<Parameter> parameters = {});
  absl::Status Run(std::string_view sql, std::initializer_list<Parameter> parameters = {}) {
    return Query(sql, parameters).status();
  }
  // For a statement whose result is one number.
  absl::StatusOr<int64_t> Number(std::string_view sql,
                                 std::initializer_list<Parameter> parameters = {});

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  absl::Status Failure() const;

  std::unique_ptr<sqlite3, Close> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>, std::less<>> statements_;
};

}  // namespace sepset
