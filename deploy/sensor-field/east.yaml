name: east
model: east.bif
listen: 0.0.0.0:7400
key: east.key
certificate: east.crt
coordinator: {certificate: coordinator.crt}
events: &events [storm, fire, vehicle, person]
neighbours:
  north: {address: "north:7400", certificate: north.crt, shared: *events}
  south: {address: "south:7400", certificate: south.crt, shared: *events}
