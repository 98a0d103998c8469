# A prefill worker writes a prompt's KV cache into scattered pages of a decode worker. Each round
# is one transfer. The decode worker asks for it, and times it until the last page has arrived.
#
# Llama 3.1 70B has 80 layers, each with 8 KV heads of 128 values. At 16 bits, a page of 16 tokens
# of one layer is 64 KiB, and a chunk of 128 tokens is 640 pages.
# Sources: NIXL's kvbench (github.com/ai-dynamo/nixl, benchmark/kvbench) for the sizes, and
# github.com/abcdabcd987/libfabric-efa-demo for the writes with CQ data to scattered pages.
name: KV-cache transfer
agents: [decode, prefill]
duration: 1s
traffic:
  - name: pages
    pattern: incast
    sinks: [decode]
    sources: [prefill]
    op: write-data               # the decode worker counts the pages as they land
    size: 64KiB
    batch: 640                   # pages per transfer
    depth: 640
    working-set: 128MiB          # each end's pool of 2048 pages
    scatter: true
    # memory: cuda               # between two GPUs
