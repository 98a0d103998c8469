# Mixture of experts: each rank dispatches its tokens to their experts, and combine brings the
# results back. The figure is the time until the last byte of an exchange has arrived.
#
# Source: DeepEP's low-latency benchmark (github.com/deepseek-ai/DeepEP, docs/legacy.md), with
# DeepSeek-V3's hidden size of 7168 and 8 experts per token. A token takes 7408 B in dispatch (FP8,
# with its scales and a header) and 14336 B in combine (BF16). That benchmark has 128 tokens per
# rank; these matrices have 32, and a made-up routing in which rank 2 has the popular experts.
name: Mixture-of-experts dispatch and combine
agents: 4
pattern: matrix
op: write-data
size: 14336
duration: 1s
sweep:
  matrix: [moe-dispatch.txt, moe-combine.txt]
