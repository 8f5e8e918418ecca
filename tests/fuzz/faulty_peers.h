// Runs a system in memory while the fuzzer's bytes garble, drop and repeat its Peer messages. Raw
// bytes would hardly get past the gate, so they are a list of faults in a real conversation.
#pragma once

#include <functional>
#include <random>
#include <string_view>

#include "tests/agent/simulation.h"

namespace sepset::fuzz {

// The first byte seeds `make_system`, which must be the same at each call. Requires that
//  - every command ends, and no agent sends a private name;
//  - a refused message changes no answer;
//  - every answer is a distribution;
//  - a clean compilation afterwards gives the answers of a run without faults.
void RunWithFaults(std::string_view bytes,
                   const std::function<testing::Vendors(std::mt19937&)>& make_system);

}  // namespace sepset::fuzz
