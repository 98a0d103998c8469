# Every card of the fast fabric at once, one way and then both ways.
name: All rails at once
rails: all                     # or a count, or a list such as [mlx5_0, mlx5_1]
duration: 500ms
traffic:
  - name: stream
    flows: [{from: 0, to: 1}]
    op: write
    size: 1MiB
    depth: 16                  # on each rail
sweep:
  bidirectional: [false, true]
