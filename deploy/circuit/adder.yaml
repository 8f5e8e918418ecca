name: adder
model: adder.bif
listen: 0.0.0.0:7400
key: adder.key
certificate: adder.crt
coordinator: {certificate: coordinator.crt}
neighbours:
  keypad:
    address: keypad:7400
    certificate: keypad.crt
    shared: [a1, a0, b1, b0]
  display:
    address: display:7400
    certificate: display.crt
    shared: [sum2, sum1, sum0]
  buzzer:
    address: buzzer:7400
    certificate: buzzer.crt
    shared: [sum2, sum1, sum0]
