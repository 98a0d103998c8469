# A weighted mix: of five operations, three are tiny writes, one is a larger write and one a read.
# The result has latency for each part and for the whole.
name: A mix of sizes
duration: 500ms
warmup: 50ms
seed: 7                        # the same seed draws the same sequence
traffic:
  - name: mix
    flows: [{from: 0, to: 1}]
    rate: 10000/s
    mix:
      - {op: write, size: 8, weight: 3}
      - {op: write, size: 512, weight: 1}
      - {op: read, size: 4KiB, weight: 1}
