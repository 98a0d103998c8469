# Datagrams and connected traffic at the same time. For the datagrams, the result also counts
# what was lost. On RDMA hardware, use verbs/dgram and verbs/msg.
name: Unreliable beside reliable
duration: 500ms
warmup: 50ms
rate: 2000/s                   # keys at the top are defaults for each entry
size: 32
traffic:
  - name: datagrams
    provider: udp/dgram
  - name: connected
    provider: tcp/msg
    op: write
