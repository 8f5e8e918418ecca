#include "agent/sqlite/database.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <sqlite3.h>

#include <cerrno>
#include <system_error>

namespace sepset {
namespace {

int Bind(sqlite3_stmt* statement, int index, const Database::Parameter& parameter) {
  if (const auto* number = std::get_if<int64_t>(&parameter)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  const auto bytes = std::get<std::string_view>(parameter);
  return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC);
}

}  // namespace

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

absl::StatusOr<Database> Database::Open(const std::filesystem::path& path) {
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
  Database database;
  database.connection_.reset(connection);
  if (result != SQLITE_OK) return database.Failure();
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  return database;
}

absl::StatusOr<Database::Rows> Database::Query(std::string_view sql,
                                               std::initializer_list<Parameter> parameters) {
  errno = 0;
  auto prepared = statements_.find(sql);
  if (prepared == statements_.end()) {
    sqlite3_stmt* fresh = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql.data(), sql.size(), &fresh, nullptr) !=
        SQLITE_OK) {
      return Failure();
    }
    prepared = statements_.emplace(sql, std::unique_ptr<sqlite3_stmt, Close>(fresh)).first;
  }
  sqlite3_stmt* statement = prepared->second.get();
  const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
  int index = 0;
  for (const Parameter& parameter : parameters) {
    if (Bind(statement, ++index, parameter) != SQLITE_OK) return Failure();
  }
  Rows rows;
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    std::vector<std::string>& row = rows.emplace_back(sqlite3_column_count(statement));
    for (int column = 0; column < row.size(); ++column) {
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
      if (bytes != nullptr) row[column].assign(bytes, sqlite3_column_bytes(statement, column));
    }
  }
  if (result != SQLITE_DONE) return Failure();
  return rows;
}

absl::StatusOr<int64_t> Database::Number(std::string_view sql,
                                         std::initializer_list<Parameter> parameters) {
  SEPSET_ASSIGN_OR_RETURN(const Rows rows, Query(sql, parameters));
  int64_t number = 0;
  if (rows.size() == 1 && absl::SimpleAtoi(rows[0][0], &number)) return number;
  return DataLoss("a counter is missing");
}

absl::Status Database::Failure() const {
  const int cause = errno;  // sqlite3_system_errno misses a commit that fails.
  const char* message = sqlite3_errmsg(connection_.get());
  switch (sqlite3_errcode(connection_.get())) {
    case SQLITE_ERROR:  // The statements are fixed, so it is the schema that is wrong.
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return DataLoss("{}", message);
    case SQLITE_FULL:
      return ResourceExhausted("the disk is full");
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      if (cause != 0) {
        return FailedPrecondition("{} ({})", message, std::generic_category().message(cause));
      }
      [[fallthrough]];
    default:
      return FailedPrecondition("{}", message);
  }
}

}  // namespace sepset
