name: north
model: north.bif
listen: 0.0.0.0:7400
key: north.key
certificate: north.crt
coordinator: {certificate: coordinator.crt}
events: &events [storm, fire, vehicle, person]
neighbours:
  east: {address: "east:7400", certificate: east.crt, shared: *events}
  west: {address: "west:7400", certificate: west.crt, shared: *events}
  south: {address: "south:7400", certificate: south.crt, shared: *events}
