# Three bare graphs in a chain. None has a chordless cycle of its own, but their union has.
agents:
  west: {model: west.graph}
  middle: {model: middle.graph}
  east: {model: east.graph}
links:
  - between: [west, middle]
    shared: [a, b, c]
  - between: [middle, east]
    shared: [c, d, e]
