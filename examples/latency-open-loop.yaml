# Latency under a light, steady load. Each operation is timed from when it was due, so a stall
# shows in all those that it held up.
name: Response time by size and arrival process
duration: 500ms
warmup: 50ms
traffic:
  - name: writes
    flows: [{from: 0, to: 1}]
    op: write
    rate: 5000/s               # or in bits: 1Gb/s
sweep:
  arrival: [fixed, poisson]
  size: [8, 32KiB]
