// Sends evidence to an agent as it arrives on standard input, for `observe -`.
#pragma once

#include "agent/cli/owner_client.h"
#include "common/model/vocabulary.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

v1::Observation ToObservation(const Vocabulary& vocabulary, const Finding& finding);
v1::Observation ToObservation(const Vocabulary& vocabulary, const Likelihood& likelihood);

// Streams the lines of standard input to the agent as they come, and returns once all are stored. A
// bad line is an error, which is returned once the lines before it are stored.
absl::Status FeedStandardInput(const OwnerClient& client, const Vocabulary& vocabulary);

}  // namespace sepset
