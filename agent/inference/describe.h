// The parts of the description that an agent gives to its owner alone.
#pragma once

#include "agent/inference/subnet.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

// Lists the variables, as far as they do not depend on a compilation.
void DescribeModel(const Model& model, v1::DescribeResponse* response);

// Adds the subnet's sizes and trees to that, in place of any that are there.
void DescribeSubnet(const Subnet& subnet, const v1::DescribeRequest& request,
                    v1::DescribeResponse* response);

v1::Tree DescribeTree(const JunctionTree& tree);

}  // namespace sepset
