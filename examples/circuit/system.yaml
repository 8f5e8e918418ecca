# A two-bit adding machine whose five parts come from five vendors.
#
#   comparator -- keypad -- adder -- display
#                             |
#                           buzzer
agents:
  keypad: {model: keypad.bif}
  comparator: {model: comparator.bif}
  adder: {model: adder.bif}
  display: {model: display.bif}
  buzzer: {model: buzzer.bif}
links:
  - between: [keypad, comparator]
    shared: [a1, a0, b1, b0]
  - between: [keypad, adder]
    shared: [a1, a0, b1, b0]
  - between: [adder, display]
    shared: [sum2, sum1, sum0]
  - between: [adder, buzzer]
    shared: [sum2, sum1, sum0]
