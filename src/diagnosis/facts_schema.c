/* The keys of a row's `diagnosis`, and of its parts in messages. */
#include "fabmark/diagnosis.h"

static const char *const outcome_names[] = {"",		  "unanswered", "queued", "rejected",
					    "unresolved", "unrouted",	"passed", NULL};
static const char *const stage_names[] = {"", "open", "connect", "measure", NULL};
static const char *const medium_names[] = {"", "rdma", "memory", "ip", NULL};
static const char *const protocol_names[] = {"", "tcp", "udp", NULL};

/* clang-format off */
static const struct fm_field limited_fields[] = {
	FM_FIELD(fm_limited, limit),
	FM_FIELD(fm_limited, used),
};
static FM_SCHEMA(fm_limited, limited_fields);

static const struct fm_field process_limit_fields[] = {
	FM_FIELD(fm_process_limit, limit),
	FM_FIELD(fm_process_limit, exhausted),
};
static FM_SCHEMA(fm_process_limit, process_limit_fields);

static const struct fm_field locked_bytes_fields[] = {
	FM_INLINE(fm_locked_bytes, bytes, fm_limited),
	FM_FIELD(fm_locked_bytes, exempt),
};
static FM_SCHEMA(fm_locked_bytes, locked_bytes_fields);

static const struct fm_field shared_bytes_fields[] = {
	FM_FIELD(fm_shared_bytes, size),
	FM_FIELD(fm_shared_bytes, free),
	FM_FIELD(fm_shared_bytes, least),
	FM_FIELD(fm_shared_bytes, per_endpoint),
};
static FM_SCHEMA(fm_shared_bytes, shared_bytes_fields);

static const struct fm_field host_load_fields[] = {
	FM_FIELD(fm_host_load, runnable),
	FM_FIELD(fm_host_load, cpus),
};
static FM_SCHEMA(fm_host_load, host_load_fields);

static const struct fm_field host_resources_fields[] = {
	FM_STRUCT(fm_host_resources, open_files, fm_limited, FM_OR_EMPTY),
	FM_STRUCT(fm_host_resources, processes, fm_process_limit, FM_OR_EMPTY),
	FM_STRUCT(fm_host_resources, locked_bytes, fm_locked_bytes, FM_OR_EMPTY),
	FM_STRUCT(fm_host_resources, address_space_bytes, fm_limited, FM_OR_EMPTY),
	FM_STRUCT(fm_host_resources, shared_memory_bytes, fm_shared_bytes, FM_OR_EMPTY),
	FM_STRUCT(fm_host_resources, load, fm_host_load, FM_OR_EMPTY),
	FM_FIELD(fm_host_resources, mtus, FM_OMIT),
};
FM_SCHEMA(fm_host_resources, host_resources_fields);

static const struct fm_field responder_ports_fields[] = {
	FM_FIELD(fm_responder_ports, tcp),
	FM_FIELD(fm_responder_ports, udp),
};
FM_SCHEMA(fm_responder_ports, responder_ports_fields);

static const struct fm_field probe_result_fields[] = {
	FM_ENUM(fm_probe_result, tcp, outcome_names),
	FM_ENUM(fm_probe_result, udp, outcome_names),
	FM_FIELD(fm_probe_result, error),
	FM_FIELD(fm_probe_result, mtu),
	FM_FIELD(fm_probe_result, largest_packet),
};
FM_SCHEMA(fm_probe_result, probe_result_fields);

static const struct fm_field failed_end_fields[] = {
	FM_FIELD(fm_failed_end, agent),
	FM_FIELD(fm_failed_end, name),
	FM_FIELD(fm_failed_end, control_address),
	FM_FIELD(fm_failed_end, data_address),
	FM_FIELD(fm_failed_end, device),
	FM_FIELD(fm_failed_end, interface),
	FM_FIELD(fm_failed_end, endpoints),
	FM_POINTER(fm_failed_end, probe, fm_probe_result),
	FM_FIELD(fm_failed_end, mtu),
	FM_STRUCT(fm_failed_end, resources, fm_host_resources),
};
FM_SCHEMA(fm_failed_end, failed_end_fields);

static const struct fm_field failure_facts_fields[] = {
	FM_FIELD(fm_failure_facts, cause),
	FM_ENUM(fm_failure_facts, during, stage_names),
	FM_FIELD(fm_failure_facts, stalled),
	FM_FIELD(fm_failure_facts, lost),
	FM_ENUM(fm_failure_facts, medium, medium_names),
	FM_ENUM(fm_failure_facts, protocol, protocol_names),
	FM_FIELD(fm_failure_facts, ports),
	FM_FIELD(fm_failure_facts, provider_advice),
	FM_FIELD(fm_failure_facts, timeout_ns),
	FM_FIELD(fm_failure_facts, moving_bytes_per_second),
	FM_STRUCTS(fm_failure_facts, ends, fm_failed_end),
	FM_FIELD(fm_failure_facts, paired),
	FM_FIELD(fm_failure_facts, bytes_in_flight),
	FM_FIELD(fm_failure_facts, port_range),
};
FM_SCHEMA(fm_failure_facts, failure_facts_fields);
/* clang-format on */
