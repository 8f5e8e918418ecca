#pragma once

#include "agent/sensing/field.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// As DescribeSubnet, for sensor interpretation.
void DescribeField(const Field& field, const v1::DescribeRequest& request,
                   v1::DescribeResponse* response);

}  // namespace sepset
