// Letters, to and from their messages.
#pragma once

#include "agent/sensing/field.h"

namespace sepset {

// Multiplies the vector's factors.
v1::EventsVector WriteVector(const Letter::Vector& vector);
void WriteLetter(const Field& field, const Letter& letter, v1::ShareVectorsRequest* message);

// Refuses data that the link's filter does not take, a source named twice, and a vector that has
// neither `entries` numbers nor none.
absl::StatusOr<Letter> ReadLetter(const Field& field, int link, size_t entries,
                                  const v1::ShareVectorsRequest& message);
// One vector of such a message.
absl::StatusOr<Letter::Vector> ReadVector(const Field& field, int link, size_t entries,
                                          const v1::EventsVector& message);

}  // namespace sepset
