name: a
model: a.bif
listen: localhost:1
key: a.key
certificate: a.crt
coordinator: {certificate: c.crt}
neighbours:
  b: {address: "unix:b.sock", certificate: b.crt, shared: [x, y]}
consent: {published_method: yes, owner_overrides: false, batches: true}
events: [x]
owner: {socket: o.sock, listen: "localhost:2", certificate: o.crt}
state: none
live: true
metrics: localhost:3
threads: 2
memory_limit: 1.5GiB
log: {level: debug, format: json}
