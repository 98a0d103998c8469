# Rounds of a shared state table while bulk traffic runs between two of its members.
name: A shared state table under load
agents: 3
duration: 500ms
warmup: 50ms
traffic:
  - name: table
    pattern: sst
    members: all
    workload: count
  - name: background
    flows: [{from: 1, to: 0}]
    op: write
    size: 256KiB
    cooldown: 50ms             # outlast the table's window
sweep:
  background.rate: [100Mb/s, 2Gb/s]   # sweeps one entry alone
