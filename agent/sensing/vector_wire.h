// A VectorMessage, to and from the request that carries it.
#pragma once

#include "agent/sensing/field.h"

namespace sepset {

// In each of these, `now` is the steady time that the ages in the message count back from.

// Multiplies the vector's factors.
v1::EventsVector WriteVector(const VectorMessage::Vector& vector, absl::Time now);
void WriteVectorMessage(const Field& field, const VectorMessage& message, absl::Time now,
                        v1::ShareVectorsRequest* request);

// Refuses data that the link's filter does not take, a source named twice, and a vector that has
// neither `entries` numbers nor none.
absl::StatusOr<VectorMessage> ReadVectorMessage(const Field& field, int link, size_t entries,
                                                absl::Time now,
                                                const v1::ShareVectorsRequest& request);
// One vector of such a message.
absl::StatusOr<VectorMessage::Vector> ReadVector(const Field& field, int link, size_t entries,
                                                 absl::Time now, const v1::EventsVector& message);

// Adds the lists that a dataset lacks if release 0.1 stored it, on the date `stored_on`.
void CompleteStoredDataset(absl::Time stored_on, v1::Dataset* dataset);

}  // namespace sepset
