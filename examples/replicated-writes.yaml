# Each write goes to three replicas, and is done when the last of them has replied. The result has
# the latency by size class, and each replica's own. storage-sizes.txt cites its source.
name: Replicated writes
agents: [client, replica1, replica2, replica3]
duration: 1s
traffic:
  - name: writes
    pattern: rpc
    sources: [client]            # every other agent is a server, and each call goes to them all
    size-distribution: storage-sizes.txt
    reply-size: 64
    depth: 4
