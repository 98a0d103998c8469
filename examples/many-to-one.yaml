# Five sources stream at one sink without rounds, over two endpoints each.
name: Steady five-to-one congestion
agents: 6
duration: 500ms
warmup: 50ms
traffic:
  - name: congestion
    flows:
      - {from: 1-5, to: 0, repeat: 2}
    op: write
    size: 1MiB
    total-depth: 2             # for each source, over all its endpoints
