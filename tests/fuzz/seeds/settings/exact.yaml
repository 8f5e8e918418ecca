agents:
  a: {model: a.bif}
  b: {model: "b.bif"}
  c: {model: c.bif}
links:
  - between: [a, b]
    shared: &both [x, null, "é\t"]
  - {between: [b, c], shared: *both}
owners: {x: a}
