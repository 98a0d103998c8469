# One source streams to five sinks in turn.
name: One-to-five outcast
agents: 6
duration: 500ms
warmup: 50ms
traffic:
  - pattern: outcast
    sources: 0
    sinks: 1-5
    op: write
    size: 1MiB
    total-depth: 10
