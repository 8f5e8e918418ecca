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

// The supervisor watches a socket whose other end this process holds. When that closes, for
// whatever reason, it kills the agents and removes their folder. Being their parent, it cannot
// mistake another process for one of them; being in a session of its own, it outlasts a signal to
// our group.
//
// SIGINT, SIGTERM, SIGHUP, SIGQUIT and SIGPIPE, where they would end this process, first wait for
// that, so that nothing is left by the time that the shell's prompt is back.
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
    std::filesystem::path folder;  // To remove. Empty means none.
    // Whether Release may be called. If not, the agents die even if the supervisor is killed.
    bool releasable = false;
  };

  // Guards the folder from now on, but starts no agent yet.
  static absl::StatusOr<std::unique_ptr<Supervisor>> Create(Options charge);

  // Returns once the agents and the folder have gone, unless they were released.
  ~Supervisor();

  // Starts all the agents at once. Returns when all are listening, or with the first one's error.
  absl::Status StartAgents();

  // Lets the agents and the folder stay.
  void Release();

 private:
  explicit Supervisor(Options charge) : charge_(std::move(charge)) {}

  Options charge_;
  std::vector<FileDescriptor> ready_;  // By agent.
  FileDescriptor lifeline_;
  pid_t pid_ = -1;
};

}  // namespace sepset
