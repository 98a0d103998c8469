# Uniform random traffic from a single initiator.
name: One to all, at random
agents: 4
duration: 500ms
warmup: 50ms
traffic:
  - pattern: uniform
    sources: 0
    rate: 1000/s
    size: 64
    mix: [{op: read}, {op: write}, {op: send}]
