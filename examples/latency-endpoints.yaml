# Does latency grow with the number of endpoints? The same load is spread over more and more.
# On RDMA hardware, go on to thousands to find where the card's cache of queue pairs runs out.
name: Response time by number of endpoints
duration: 500ms
warmup: 50ms
traffic:
  - name: writes
    flows: [{from: 0, to: 1}]
    op: write
    size: 4KiB
    rate: 5000/s
    cq: shared                 # one completion queue to poll, however many endpoints
sweep:
  endpoints: [1, 4, 16]
