# Four stations watch one site. Their links form a square with a diagonal, so data can come to a
# station by several ways. STATION.observed is what each reads. See docs/sensing.md.
agents:
  north: {model: north.bif}
  east: {model: east.bif}
  south: {model: south.bif}
  west: {model: west.bif}
links:
  - between: [north, east]
  - between: [east, south]
  - between: [south, west]
  - between: [west, north]
  - between: [north, south]
sensing:
  events: [storm, fire, vehicle, person]
