// A child process that starts agents and clears up after them.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "common/base/file_descriptor.h"
#include "common/base/status.h"

namespace sepset {

// The supervisor process watches a socket whose other end this process holds. When that end closes,
// for whatever reason, it kills the agents and removes their folder. It is the agents' parent, so
// their pids cannot be reused behind its back. It runs in a session of its own, so a signal to this
// process's group does not reach it.
//
// If SIGINT, SIGTERM, SIGHUP, SIGQUIT or SIGPIPE would end this process, it first waits for that
// clean-up, so that nothing is left when the shell's prompt returns.
class Supervisor {
 public:
  struct Agent {
    std::string name;
    std::filesystem::path config;
    std::filesystem::path log;  // Takes its standard output and error.
  };
  struct Options {
    std::filesystem::path program;
    std::vector<Agent> agents;
    std::filesystem::path folder;  // Removed when the agents are killed. Empty means none.
    // Whether Release may be called. If not, the agents die even if the supervisor is killed.
    bool releasable = false;
  };

  // Starts the supervisor process, which from now on will remove the folder, but no agent yet.
  static absl::StatusOr<std::unique_ptr<Supervisor>> Create(Options options);

  // Returns once the agents and the folder have gone, unless they were released.
  ~Supervisor();

  // Starts all the agents at once. Returns when all are listening, or with the first one's error.
  absl::Status StartAgents();

  // Ends the supervision, so that the agents and the folder outlive this process.
  void Release();

 private:
  explicit Supervisor(Options options) : options_(std::move(options)) {}

  Options options_;
  std::vector<FileDescriptor> ready_pipes_;  // By agent.
  FileDescriptor socket_;
  pid_t pid_ = -1;
};

}  // namespace sepset
