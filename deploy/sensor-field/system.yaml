# The example sensor field as its integrator knows it: addresses and certificates, and no model.
agents:
  north: {address: "north:7400", certificate: north.crt}
  east: {address: "east:7400", certificate: east.crt}
  south: {address: "south:7400", certificate: south.crt}
  west: {address: "west:7400", certificate: west.crt}
links:
  - between: [north, east]
  - between: [east, south]
  - between: [south, west]
  - between: [west, north]
  - between: [north, south]
sensing:
  events: [storm, fire, vehicle, person]
