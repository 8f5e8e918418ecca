name: buzzer
model: buzzer.bif
listen: 0.0.0.0:7400
key: buzzer.key
certificate: buzzer.crt
coordinator: {certificate: coordinator.crt}
neighbours:
  adder:
    address: adder:7400
    certificate: adder.crt
    shared: [sum2, sum1, sum0]
