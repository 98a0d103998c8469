# Every agent streams to every other in turn. How does the total grow with the group?
name: All-to-all by number of agents
duration: 500ms
warmup: 50ms
traffic:
  - pattern: all-to-all
    op: write
    size: 64KiB
    depth: 4
sweep:
  agents: [2, 4]
