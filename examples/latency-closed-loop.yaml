# The time from post to completion of a write, one at a time.
name: Completion latency by size
duration: 200ms
warmup: 50ms
traffic:
  - name: writes
    flows: [{from: 0, to: 1}]
    op: write
    depth: 1
    completion: delivery       # complete only once the data has landed
    time-ops: true             # a closed loop times single operations only when asked
sweep:
  size: [8, 4KiB, 1MiB]
