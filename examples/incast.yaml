# Synchronised rounds: three of the five sources answer the sink at the same moment. The result
# gives the time of a round and the fairness among the sources.
name: Incast in rounds
agents: 6
duration: 500ms
warmup: 50ms
traffic:
  - pattern: incast
    sources: 1-5
    sinks: 0                   # several sinks would take turns
    degree: 3                  # distinct sources in each round
    batch: 2                   # operations from each of them
    rest: 1ms                  # between rounds
    size: 64KiB
sweep:
  op: [write, read]
