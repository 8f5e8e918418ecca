name: west
model: west.bif
listen: 0.0.0.0:7400
key: west.key
certificate: west.crt
coordinator: {certificate: coordinator.crt}
events: &events [storm, fire, vehicle, person]
neighbours:
  south: {address: "south:7400", certificate: south.crt, shared: *events}
  north: {address: "north:7400", certificate: north.crt, shared: *events}
