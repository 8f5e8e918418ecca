name: comparator
model: comparator.bif
listen: 0.0.0.0:7400
key: comparator.key
certificate: comparator.crt
coordinator: {certificate: coordinator.crt}
neighbours:
  keypad:
    address: keypad:7400
    certificate: keypad.crt
    shared: [a1, a0, b1, b0]
