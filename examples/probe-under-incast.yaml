# What does an incast do to small requests that share its sink? The two entries run at once.
name: A probe under incast
agents: 4
provider: tcp
duration: 2s
traffic:
  - name: burst
    pattern: incast
    sources: 1-3
    sinks: 0
    op: write
    size: 64KiB
  - name: probe
    pattern: flows
    flows: [{from: 1, to: 0}]
    rate: 1000/s
    arrival: poisson
    mix:
      - {op: send, size: 64, weight: 3}
      - {op: read, size: 4KiB, weight: 1}
sweep:
  provider: [tcp, shm]
