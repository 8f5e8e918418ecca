# The example circuit as its integrator knows it: addresses and certificates, and no model.
agents:
  keypad: {address: "keypad:7400", certificate: keypad.crt}
  comparator: {address: "comparator:7400", certificate: comparator.crt}
  adder: {address: "adder:7400", certificate: adder.crt}
  display: {address: "display:7400", certificate: display.crt}
  buzzer: {address: "buzzer:7400", certificate: buzzer.crt}
links:
  - between: [keypad, comparator]
    shared: [a1, a0, b1, b0]
  - between: [keypad, adder]
    shared: [a1, a0, b1, b0]
  - between: [adder, display]
    shared: [sum2, sum1, sum0]
  - between: [adder, buzzer]
    shared: [sum2, sum1, sum0]
