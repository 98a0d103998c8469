#include "fabmark/terms.h"

#include <stddef.h>
#include <strings.h>

const char *const fm_op_names[] = {
	"send", "send-data", "tagged",	     "write", "write-data",
	"read", "fetch-add", "compare-swap", NULL,
};
const char *const fm_endpoint_names[] = {"auto", "rdm", "msg", "dgram", NULL};
const char *const fm_wait_names[] = {"poll", "event", NULL};
const char *const fm_level_names[] = {"auto", "inject", "transmit", "delivery", NULL};
const char *const fm_window_names[] = {"sliding", "batch", NULL};
const char *const fm_arrival_names[] = {"fixed", "poisson", "uniform", NULL};
const char *const fm_cq_scope_names[] = {"shared", "private", NULL};
const char *const fm_endpoint_scope_names[] = {"auto", "thread", "flow", NULL};
const char *const fm_choice_names[] = {"round-robin", "random", NULL};
const char *const fm_domain_scope_names[] = {"thread", "endpoint", "entry", "agent", NULL};
const char *const fm_memory_type_names[] = {"host", "cuda", "rocm", NULL};
const char *const fm_dmabuf_names[] = {"auto", "on", "off", NULL};
const char *const fm_gpu_transfer_names[] = {"unknown", "direct", "copied", "staged", NULL};
const char *const fm_pattern_names[] = {
	"pingpong", "flows",	   "uniform",	"all-to-all", "incast",	    "outcast", "sst",
	"ring",	    "permutation", "bisection", "matrix",     "collective", "rpc",     NULL,
};
const char *const fm_collective_names[] = {
	"all-reduce", "reduce-scatter", "all-gather", "all-to-all", "broadcast", "barrier", NULL,
};
const char *const fm_algorithm_names[] = {
	"auto", "ring", "tree", "recursive-doubling", "pairwise", NULL,
};
const char *const fm_workload_names[] = {"count", "detect", "multicast", "failure", NULL};
const char *const fm_senders_names[] = {"one", "all", NULL};
const char *const fm_latency_kind_names[] = {
	"none", "half_round_trip", "round_trip", "completion", "response", NULL,
};

int fm_name_index(const char *const *names, const char *name)
{
	for (int i = 0; name && names[i]; i++)
		if (strcasecmp(names[i], name) == 0)
			return i;
	return -1;
}
