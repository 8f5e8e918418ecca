// store.db is a SQLite database with a write-ahead log, so a save costs one flush. SQLite takes a
// damaged log for a shorter one, and does not notice a changed byte in a row. So each row has a
// checksum, and store.lock, besides holding the lock, counts the flushed saves. The database has
// the same count, which is written first. So if the lock file's count is the higher, saves have
// been lost.
#include "agent/sqlite/sqlite_store.h"

#include <absl/functional/function_ref.h>
#include <endian.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>

#include "agent/sqlite/database.h"
#include "common/base/file.h"
#include "common/base/mutex.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;

// What a row of `records` holds. Its name is the variable of evidence, or the neighbour of a
// belief.
enum Kind : int64_t { kEvidence = 1, kCompilation = 2, kBelief = 3, kPrepared = 4 };

enum class Durability { kFlushed, kCached };

int64_t Checksum(Kind kind, std::string_view name, std::string_view message) {
  uLong sum = kind;
  for (const std::string_view bytes : {name, message}) {
    if (!bytes.empty())
      sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  return sum;
}

// Built under another name, so that a store.db is always one that was complete.
absl::Status CreateDatabase(const fs::path& path) {
  const fs::path draft = path.string() + ".new";
  SEPSET_RETURN_IF_ERROR(OpenFile(draft, O_WRONLY | O_CREAT | O_TRUNC).status());
  {
    SEPSET_ASSIGN_OR_RETURN(Database database, Database::Open(draft));
    const std::string version = fmt::format("PRAGMA user_version = {}", kFormatVersion);
    // `started` is part of format 1, and nothing reads it.
    for (const char* sql :
         {"PRAGMA journal_mode = OFF", "BEGIN", version.c_str(),
          "CREATE TABLE counters (started INTEGER NOT NULL, saves INTEGER NOT NULL)",
          "INSERT INTO counters VALUES (0, 0)",
          ("CREATE TABLE records (kind INTEGER NOT NULL, name BLOB NOT NULL, checksum INTEGER NOT "
           "NULL, message BLOB NOT NULL, PRIMARY KEY (kind, name))"),
          "COMMIT"}) {
      SEPSET_RETURN_IF_ERROR(database.Run(sql));
    }
  }
  SEPSET_RETURN_IF_ERROR(Flush(draft));
  if (rename(draft.c_str(), path.c_str()) != 0) return FileError("create", path);
  return Flush(path.parent_path());
}

absl::StatusOr<Database> OpenDatabase(const fs::path& path, uint64_t saves) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error == std::errc::no_such_file_or_directory) {
    if (saves > 0 || fs::exists(path.string() + "-wal", error)) return DataLoss("store.db is gone");
    SEPSET_RETURN_IF_ERROR(CreateDatabase(path));
  } else if (size == 0) {
    return DataLoss("store.db is empty");  // SQLite would delete its log and start afresh.
  }
  SEPSET_ASSIGN_OR_RETURN(Database database, Database::Open(path));
  SEPSET_RETURN_IF_ERROR(database.Run("PRAGMA locking_mode = EXCLUSIVE"));
  SEPSET_ASSIGN_OR_RETURN(const int64_t version, database.Number("PRAGMA user_version"));
  if (version > kFormatVersion) {
    return FailedPrecondition(
        "it is in format {}, and this release reads up to format {}; upgrade sepset-agent", version,
        kFormatVersion);
  }
  SEPSET_ASSIGN_OR_RETURN(const auto check, database.Query("PRAGMA integrity_check(1)"));
  if (check != Database::Rows{{"ok"}}) return DataLoss("store.db fails SQLite's integrity check");
  SEPSET_ASSIGN_OR_RETURN(const int64_t held, database.Number("SELECT saves FROM counters"));
  if (held < saves) return DataLoss("its latest changes are missing");
  return database;
}

class SqliteStore : public Store {
 public:
  SqliteStore(fs::path folder, FileDescriptor lock, Database database)
      : folder_(std::move(folder)), lock_(std::move(lock)), database_(std::move(database)) {}

  static absl::Status Explain(const fs::path& folder, const absl::Status& status) {
    if (!absl::IsDataLoss(status)) return WithContext("the store in " + folder.string(), status);
    return DataLoss(
        "the store in {} is damaged: {}. It has been left as it is; restore the folder from a "
        "backup, or move it away to start again without its evidence",
        folder.string(), MessageOf(status));
  }

  absl::StatusOr<StoredState> Load() override {
    StoredState state;
    SEPSET_RETURN_IF_ERROR(Explain(folder_, Read(state)));
    return state;
  }

  absl::Status SaveEvidence(std::span<const v1::Observation> observed,
                            std::span<const std::string> retracted) override {
    return Save(Durability::kFlushed, [&] {
      mutex_.AssertHeld();
      for (const std::string& variable : retracted) {
        SEPSET_RETURN_IF_ERROR(Delete(kEvidence, variable));
      }
      for (const v1::Observation& observation : observed) {
        SEPSET_RETURN_IF_ERROR(Put(kEvidence, observation.variable(), observation));
      }
      return absl::OkStatus();
    });
  }

  absl::Status SavePrepared(const v1::StoredCompilation& compilation) override {
    return Save(Durability::kFlushed, [&] {
      mutex_.AssertHeld();
      return Put(kPrepared, "", compilation);
    });
  }

  absl::Status SaveCompilation(const v1::StoredCompilation& compilation) override {
    return Save(Durability::kFlushed, [&]() -> absl::Status {
      mutex_.AssertHeld();
      std::vector<v1::StoredBelief> beliefs;
      SEPSET_RETURN_IF_ERROR(ReadRecords(kBelief, beliefs));
      for (const v1::StoredBelief& belief : beliefs) {
        if (belief.compilation() == compilation.configuration().compilation()) continue;
        SEPSET_RETURN_IF_ERROR(Delete(kBelief, belief.neighbour()));
      }
      SEPSET_RETURN_IF_ERROR(Delete(kPrepared, ""));
      return Put(kCompilation, "", compilation);
    });
  }

  absl::Status SaveBelief(const v1::StoredBelief& belief) override {
    return Save(Durability::kCached, [&] {
      mutex_.AssertHeld();
      return Put(kBelief, belief.neighbour(), belief);
    });
  }

 private:
  template <typename Record>
  absl::Status ReadRecords(Kind kind, std::vector<Record>& records)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    SEPSET_ASSIGN_OR_RETURN(
        const auto rows,
        database_.Query("SELECT name, message, checksum FROM records WHERE kind = ? ORDER BY rowid",
                        {kind}));
    for (const std::vector<std::string>& row : rows) {
      if (row[2] != std::to_string(Checksum(kind, row[0], row[1])) ||
          !records.emplace_back().ParseFromString(row[1])) {
        return DataLoss("a record does not match its checksum");
      }
    }
    return absl::OkStatus();
  }

  // Reads every record before it switches on the log, so that a damaged store is left untouched.
  absl::Status Read(StoredState& state) {
    const MutexLock lock(mutex_);
    std::vector<v1::StoredCompilation> compilations;
    std::vector<v1::StoredCompilation> prepared;
    SEPSET_RETURN_IF_ERROR(ReadRecords(kPrepared, prepared));
    SEPSET_RETURN_IF_ERROR(ReadRecords(kEvidence, state.evidence));
    SEPSET_RETURN_IF_ERROR(ReadRecords(kCompilation, compilations));
    SEPSET_RETURN_IF_ERROR(ReadRecords(kBelief, state.beliefs));
    if (!compilations.empty()) state.compilation = std::move(compilations.front());
    if (!prepared.empty()) state.prepared = std::move(prepared.front());
    // A short log is soon written over in place, which flushes faster than growing a file.
    for (const char* sql : {"PRAGMA journal_mode = WAL", "PRAGMA wal_autocheckpoint = 256",
                            "PRAGMA journal_size_limit = 4194304"}) {
      SEPSET_RETURN_IF_ERROR(database_.Run(sql));
    }
    return absl::OkStatus();
  }

  absl::Status Put(Kind kind, std::string_view name, const google::protobuf::Message& record)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const std::string message = record.SerializeAsString();
    return database_.Run("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)",
                         {kind, name, Checksum(kind, name, message), message});
  }

  absl::Status Delete(Kind kind, std::string_view name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return database_.Run("DELETE FROM records WHERE kind = ? AND name = ?", {kind, name});
  }

  absl::Status Save(Durability durability, absl::FunctionRef<absl::Status()> change) {
    const MutexLock lock(mutex_);
    const absl::Status status = Transact(durability, change);
    // This fails where SQLite has rolled back already.
    if (!status.ok()) database_.Run("ROLLBACK").IgnoreError();
    return Explain(folder_, status);
  }

  absl::Status Transact(Durability durability, absl::FunctionRef<absl::Status()> change)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const bool flushed = durability == Durability::kFlushed;
    SEPSET_RETURN_IF_ERROR(
        database_.Run(flushed ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL"));
    SEPSET_RETURN_IF_ERROR(database_.Run("BEGIN"));
    SEPSET_RETURN_IF_ERROR(change());
    if (!flushed) return database_.Run("COMMIT");
    SEPSET_ASSIGN_OR_RETURN(
        const int64_t saves,
        database_.Number("UPDATE counters SET saves = saves + 1 RETURNING saves"));
    SEPSET_RETURN_IF_ERROR(database_.Run("COMMIT"));
    // The save stands even if this fails, since the count may fall behind.
    const uint64_t count = htole64(saves);
    WriteAt(lock_, 0, {reinterpret_cast<const char*>(&count), sizeof(count)});
    return absl::OkStatus();
  }

  const fs::path folder_;
  const FileDescriptor lock_;
  Mutex mutex_;
  Database database_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const fs::path& folder) {
  SEPSET_RETURN_IF_ERROR(MakePrivateFolder(folder));
  SEPSET_ASSIGN_OR_RETURN(FileDescriptor lock, OpenFile(folder / "store.lock", O_RDWR | O_CREAT));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return FileError("lock", folder / "store.lock");
    return FailedPrecondition("another agent is already using the store in {}", folder.string());
  }
  uint64_t saves = 0;
  if (pread(lock.get(), &saves, sizeof(saves), 0) < 0) {
    return FileError("read", folder / "store.lock");
  }
  absl::StatusOr<Database> database = OpenDatabase(folder / "store.db", le64toh(saves));
  SEPSET_RETURN_IF_ERROR(SqliteStore::Explain(folder, database.status()));
  return std::make_unique<SqliteStore>(folder, std::move(lock), *std::move(database));
}

}  // namespace sepset
