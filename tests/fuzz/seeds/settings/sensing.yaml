agents:
  a: {address: "[::1]:1", certificate: a.crt}
  b: {address: "unix:b.sock"}
  c: {address: "unix:c.sock"}
links: [{between: [a, b]}, {between: [b, c]}]
sensing:
  events: [x, y]
  forward: fixed
  send: {threshold: 0.1, messages_per_second: 2}
  agents:
    b: {decides: [x], passes: {c: [a]}, send: {bytes_per_second: 1e3}}
    c: {listens: [a, b]}
