# Streaming bandwidth for each operation and size, one way and then both ways at once.
name: Bandwidth by operation, size and direction
duration: 200ms
warmup: 50ms
traffic:
  - name: stream
    flows: [{from: 0, to: 1}]
    depth: 128                 # a closed loop: this many operations in flight
    batch: 16                  # posted together,
    signal-every: 16           # with one completion for all
sweep:
  bidirectional: [false, true]
  op: [write, read, send]
  size: [4KiB, 128KiB]
