# A block storage server with two clients. A read is a short request with a long reply, and a write
# is the reverse. The result has the latency of each kind of call.
#
# The sizes follow Alibaba's storage traffic, in which about 70% of messages are at most 8 kB and
# 3% are over 128 kB. The split between reads and writes is only an example.
# Source: traffic_gen/AliStorage2019.txt in github.com/alibaba-edu/High-Precision-Congestion-Control
name: A storage service
agents: [client1, client2, server]
duration: 1s
traffic:
  - name: blocks
    pattern: rpc
    sinks: [server]
    rate: 2000/s                 # per client
    arrival: poisson
    mix:
      - {size: 64, reply-size: 4KiB, weight: 45}
      - {size: 64, reply-size: 32KiB, weight: 17}
      - {size: 64, reply-size: 512KiB, weight: 3}
      - {size: 4KiB, reply-size: 64, weight: 25}
      - {size: 32KiB, reply-size: 64, weight: 10}
