#include <sepset/system.h>

#include <iostream>

int Fail(const absl::Status& status) {
  std::cerr << status.message() << '\n';
  return 1;
}

int main(int argc, char** argv) {
  const auto circuit = sepset::System::Load(argc > 1 ? argv[1] : "system.yaml");
  if (!circuit.ok()) return Fail(circuit.status());

  // The switches say 3 + 1, but the lamps show 2.
  const sepset::Evidence seen = {{"switch_a1", "high"}, {"switch_a0", "low"}, {"switch_b1", "low"},
                                 {"switch_b0", "high"}, {"lamp4", "low"},     {"lamp2", "high"},
                                 {"lamp1", "low"},      {"half", "high"}};
  const auto results = circuit->Ask({.evidence = seen});
  if (!results.ok()) return Fail(results.status());

  const auto suspects = results->Rank("faulty");
  if (!suspects.ok()) return Fail(suspects.status());
  std::cout << suspects->front().variable << ' ' << suspects->front().value << '\n';
}
