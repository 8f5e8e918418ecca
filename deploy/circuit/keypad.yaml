name: keypad
model: keypad.bif
listen: 0.0.0.0:7400
key: keypad.key
certificate: keypad.crt
coordinator: {certificate: coordinator.crt}
neighbours:
  comparator:
    address: comparator:7400
    certificate: comparator.crt
    shared: [a1, a0, b1, b0]
  adder:
    address: adder:7400
    certificate: adder.crt
    shared: [a1, a0, b1, b0]
