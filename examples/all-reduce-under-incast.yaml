# What does an incast into one rank do to a ring all-reduce? The ring runs at its slowest link, so
# all ranks pay. Compare the all-reduce's busbw and p99 at a long rest and at none.
#
# Source: the method is that of GPCNeT (github.com/netbench/GPCNET), which times an all-reduce on
# some nodes while others congest the network with incasts, among other patterns.
name: An all-reduce under incast
agents: 4
provider: tcp
duration: 2s
traffic:
  - name: training
    pattern: collective
    collective: all-reduce
    algorithm: ring
    participants: 0-2
    size: 1MiB
  - name: checkpoint
    pattern: incast
    sources: 1-3
    sinks: 0
    size: 64KiB
    batch: 4
sweep:
  checkpoint.rest: [10ms, 0]
