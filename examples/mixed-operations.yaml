# The two ends draw from different mixes. Aliases name the agents, in the order of --hosts.
name: A client and a server
agents: [client, server]
duration: 500ms
warmup: 50ms
traffic:
  - name: mix
    flows: [{from: client, to: server, bidirectional: true}]
    rate: 100Mb/s              # from each initiator
    arrival: poisson
    size: 1KiB                 # for parts that give none
    mix:
      - {op: write, weight: 2, initiators: client}
      - {op: read, initiators: client}
      - {op: send, initiators: server}
      - {op: send-data}
      - {op: write-data}
