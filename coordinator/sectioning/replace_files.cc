#include "coordinator/sectioning/replace_files.h"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "common/base/file.h"

namespace sepset {
namespace {

namespace fs = std::filesystem;

// Delays the signals that would end the process until this object is destroyed. It installs
// handlers, since blocking a signal would affect only the calling thread.
class DeferredSignals {
 public:
  DeferredSignals() {
    for (size_t i = 0; i < kSignals.size(); ++i) {
      before_[i] = std::signal(kSignals[i], [](int number) { received_ = number; });
    }
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals() {
    for (size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], before_[i]);
    // SIGXFSZ is dropped, since the write that caused it has already failed with an error.
    if (const int number = received_.exchange(0); number != 0 && number != SIGXFSZ) raise(number);
  }

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ};
  static inline std::atomic<int> received_ = 0;
  std::array<void (*)(int), kSignals.size()> before_{};
};

absl::Status WriteDraft(const fs::path& draft, const fs::path& target, const std::string& text) {
  std::error_code absent;
  const fs::file_status old = fs::status(target, absent);
  if (!absent && !fs::is_regular_file(old)) {
    return FailedPrecondition("cannot write {}: it is not an ordinary file", target.string());
  }
  if (!(std::ofstream(draft, std::ios::binary) << text << std::flush)) {
    return FileError("write", target);
  }
  SEPSET_RETURN_IF_ERROR(Flush(draft));
  if (!absent) fs::permissions(draft, old.permissions(), absent);
  return absl::OkStatus();
}

// Makes all the moves, or on a failure undoes those that it has made.
absl::Status MoveAll(const std::vector<std::pair<fs::path, fs::path>>& moves) {
  for (size_t done = 0; done < moves.size(); ++done) {
    if (rename(moves[done].first.c_str(), moves[done].second.c_str()) == 0) continue;
    absl::Status failure = FileError("move", moves[done].first);
    while (done-- > 0) rename(moves[done].second.c_str(), moves[done].first.c_str());
    return failure;
  }
  return absl::OkStatus();
}

absl::Status ReplaceThrough(const fs::path& staging, const fs::path& folder,
                            const std::vector<NewFile>& files, std::vector<fs::path> old_files) {
  for (const NewFile& file : files) {
    SEPSET_RETURN_IF_ERROR(WriteDraft(staging / file.name, folder / file.name, file.text));
    old_files.push_back(file.name);
  }
  std::vector<std::pair<fs::path, fs::path>> moves;
  for (size_t i = old_files.size(); i-- > 0;) {
    std::error_code absent;
    if (!fs::exists(fs::symlink_status(folder / old_files[i], absent))) continue;
    moves.emplace_back(folder / old_files[i], staging / (old_files[i].string() + ".old"));
  }
  for (const NewFile& file : files) moves.emplace_back(staging / file.name, folder / file.name);
  return MoveAll(moves);
}

}  // namespace

absl::Status ReplaceFiles(const fs::path& folder, const std::vector<NewFile>& files,
                          const std::vector<fs::path>& obsolete) {
  const DeferredSignals deferred;
  std::error_code error;
  const bool created = !folder.empty() && fs::create_directories(folder, error);
  if (error) return FailedPrecondition("cannot write {}: {}", folder.string(), error.message());
  absl::Status status;
  if (std::string staging = folder / ".sepset-XXXXXX"; mkdtemp(staging.data()) == nullptr) {
    status = FileError("write in", folder);
  } else {
    status = ReplaceThrough(staging, folder, files, obsolete);
    fs::remove_all(staging, error);
  }
  if (created && !status.ok()) fs::remove(folder, error);
  return status;
}

}  // namespace sepset
