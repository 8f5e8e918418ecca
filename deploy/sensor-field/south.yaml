name: south
model: south.bif
listen: 0.0.0.0:7400
key: south.key
certificate: south.crt
coordinator: {certificate: coordinator.crt}
events: &events [storm, fire, vehicle, person]
neighbours:
  east: {address: "east:7400", certificate: east.crt, shared: *events}
  west: {address: "west:7400", certificate: west.crt, shared: *events}
  north: {address: "north:7400", certificate: north.crt, shared: *events}
