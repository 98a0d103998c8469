# Every agent sends each operation to a random endpoint of a random other agent.
name: Uniform random traffic
agents: 4
duration: 500ms
warmup: 50ms
traffic:
  - pattern: uniform
    participants: all          # or a count, or a list: [0, 2-3]
    endpoints: 2               # to each pair, in each direction
    rate: 1000/s
    arrival: poisson
    size: 64
    mix: [{op: read}, {op: write}, {op: send}]
