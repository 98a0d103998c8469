# Ping-pong latency against message size, for sends and for one-sided writes.
# Each figure is half a round trip.
name: Ping-pong latency by size
duration: 200ms
warmup: 50ms
traffic:
  - pattern: pingpong
sweep:
  op: [send, write]
  size: [8, 512, 32KiB]        # or a range that doubles: 1..2MiB
