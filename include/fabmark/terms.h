/* The choices that users name and that every layer speaks of. */
#ifndef FABMARK_TERMS_H
#define FABMARK_TERMS_H

#include <stdbool.h>
#include <stdint.h>

#define FM_AUTO UINT64_MAX

enum fm_op {
	FM_OP_SEND,
	FM_OP_SEND_DATA,
	FM_OP_TAGGED,
	FM_OP_WRITE,
	FM_OP_WRITE_DATA,
	FM_OP_READ,
	FM_OP_FETCH_ADD,
	FM_OP_COMPARE_SWAP,
	FM_OP_COUNT,
};

/* Sets of operations. */
#define FM_OP_BIT(op) (1U << (op))
#define FM_OPS_UNTAGGED (FM_OP_BIT(FM_OP_SEND) | FM_OP_BIT(FM_OP_SEND_DATA))
#define FM_OPS_MESSAGE (FM_OPS_UNTAGGED | FM_OP_BIT(FM_OP_TAGGED))
#define FM_OPS_WRITE (FM_OP_BIT(FM_OP_WRITE) | FM_OP_BIT(FM_OP_WRITE_DATA))
#define FM_OPS_ATOMIC (FM_OP_BIT(FM_OP_FETCH_ADD) | FM_OP_BIT(FM_OP_COMPARE_SWAP))
#define FM_OPS_FETCH (FM_OP_BIT(FM_OP_READ) | FM_OPS_ATOMIC)
#define FM_OPS_REMOTE_MEMORY (FM_OPS_WRITE | FM_OPS_FETCH)
#define FM_OPS_WITH_DATA (FM_OP_BIT(FM_OP_SEND_DATA) | FM_OP_BIT(FM_OP_WRITE_DATA))
/* Those that give the target a completion. */
#define FM_OPS_SEEN (FM_OPS_MESSAGE | FM_OP_BIT(FM_OP_WRITE_DATA))

static inline bool fm_op_in(enum fm_op op, unsigned set)
{
	return (set & FM_OP_BIT(op)) != 0;
}

enum fm_endpoint_type { FM_ENDPOINT_AUTO, FM_ENDPOINT_RDM, FM_ENDPOINT_MSG, FM_ENDPOINT_DGRAM };
enum fm_wait { FM_WAIT_POLL, FM_WAIT_EVENT };
enum fm_level { FM_LEVEL_AUTO, FM_LEVEL_INJECT, FM_LEVEL_TRANSMIT, FM_LEVEL_DELIVERY };
enum fm_window { FM_WINDOW_SLIDING, FM_WINDOW_BATCH };
enum fm_arrival { FM_ARRIVAL_FIXED, FM_ARRIVAL_POISSON, FM_ARRIVAL_UNIFORM };
enum fm_cq_scope { FM_CQ_SHARED, FM_CQ_PRIVATE };
enum fm_endpoint_scope { FM_ENDPOINT_PER_AUTO, FM_ENDPOINT_PER_THREAD, FM_ENDPOINT_PER_FLOW };
enum fm_choice { FM_CHOICE_ROUND_ROBIN, FM_CHOICE_RANDOM };
enum fm_domain_scope { FM_DOMAIN_THREAD, FM_DOMAIN_ENDPOINT, FM_DOMAIN_ENTRY, FM_DOMAIN_AGENT };
enum fm_memory_type { FM_MEMORY_HOST, FM_MEMORY_CUDA, FM_MEMORY_ROCM, FM_MEMORY_TYPE_COUNT };
enum fm_dmabuf { FM_DMABUF_AUTO, FM_DMABUF_ON, FM_DMABUF_OFF };

/* How data gets between a GPU's memory and the fabric. */
enum fm_gpu_transfer { FM_GPU_UNKNOWN, FM_GPU_DIRECT, FM_GPU_COPIED, FM_GPU_STAGED };

enum fm_pattern {
	FM_PATTERN_PINGPONG,
	FM_PATTERN_FLOWS,
	FM_PATTERN_UNIFORM,
	FM_PATTERN_ALL_TO_ALL,
	FM_PATTERN_INCAST,
	FM_PATTERN_OUTCAST,
	FM_PATTERN_SST,
	FM_PATTERN_RING,
	FM_PATTERN_PERMUTATION,
	FM_PATTERN_BISECTION,
	FM_PATTERN_MATRIX,
	FM_PATTERN_COLLECTIVE,
	FM_PATTERN_RPC,
};

/* In these, all agents repeat one exchange together, and each iteration is timed. */
static inline bool fm_pattern_is_exchange(enum fm_pattern pattern)
{
	return pattern == FM_PATTERN_COLLECTIVE || pattern == FM_PATTERN_MATRIX;
}

enum fm_collective {
	FM_COLLECTIVE_ALL_REDUCE,
	FM_COLLECTIVE_REDUCE_SCATTER,
	FM_COLLECTIVE_ALL_GATHER,
	FM_COLLECTIVE_ALL_TO_ALL,
	FM_COLLECTIVE_BROADCAST,
	FM_COLLECTIVE_BARRIER,
};

enum fm_algorithm {
	FM_ALGORITHM_AUTO,
	FM_ALGORITHM_RING,
	FM_ALGORITHM_TREE,
	FM_ALGORITHM_RECURSIVE_DOUBLING,
	FM_ALGORITHM_PAIRWISE,
};

enum fm_workload {
	FM_WORKLOAD_COUNT,
	FM_WORKLOAD_DETECT,
	FM_WORKLOAD_MULTICAST,
	FM_WORKLOAD_FAILURE
};
enum fm_senders { FM_SENDERS_ONE, FM_SENDERS_ALL };

enum fm_latency_kind {
	FM_LATENCY_NONE,
	FM_LATENCY_HALF_ROUND_TRIP,
	FM_LATENCY_ROUND_TRIP,
	FM_LATENCY_COMPLETION,
	FM_LATENCY_RESPONSE,
};

/* Each list is in the order of its enum and ends with NULL. */
extern const char *const fm_op_names[];
extern const char *const fm_endpoint_names[];
extern const char *const fm_wait_names[];
extern const char *const fm_level_names[];
extern const char *const fm_window_names[];
extern const char *const fm_arrival_names[];
extern const char *const fm_cq_scope_names[];
extern const char *const fm_endpoint_scope_names[];
extern const char *const fm_choice_names[];
extern const char *const fm_domain_scope_names[];
extern const char *const fm_memory_type_names[];
extern const char *const fm_dmabuf_names[];
extern const char *const fm_gpu_transfer_names[];
extern const char *const fm_pattern_names[];
extern const char *const fm_collective_names[];
extern const char *const fm_algorithm_names[];
extern const char *const fm_workload_names[];
extern const char *const fm_senders_names[];
extern const char *const fm_latency_kind_names[];

/* The place of a name in such a list, whatever its letter case, or -1. */
int fm_name_index(const char *const *names, const char *name);

#endif
