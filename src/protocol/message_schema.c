/* The keys of the messages between the leader and a worker. What is absent is left out. */
#include "fabmark/protocol.h"

/* clang-format off */
static const struct fm_field routes_message_fields[] = {
	FM_FIELD(fm_routes_message, queries, FM_OMIT),
	FM_FIELD(fm_routes_message, routes, FM_OMIT),
};
FM_SCHEMA(fm_routes_message, routes_message_fields);

static const struct fm_field facts_request_fields[] = {
	FM_FIELD(fm_facts_request, listen, FM_OMIT),
};
FM_SCHEMA(fm_facts_request, facts_request_fields);

static const struct fm_field facts_reply_fields[] = {
	FM_STRUCT(fm_facts_reply, resources, fm_host_resources, FM_OMIT),
	FM_STRUCT(fm_facts_reply, ports, fm_responder_ports, FM_OMIT),
};
FM_SCHEMA(fm_facts_reply, facts_reply_fields);

static const struct fm_field probe_request_fields[] = {
	FM_FIELD(fm_probe_request, from, FM_OMIT),
	FM_FIELD(fm_probe_request, to, FM_OMIT),
	FM_STRUCT(fm_probe_request, ports, fm_responder_ports, FM_OMIT),
	FM_FIELD(fm_probe_request, prefer_tcp, FM_OMIT),
	FM_FIELD(fm_probe_request, patience_ns, FM_OMIT),
};
FM_SCHEMA(fm_probe_request, probe_request_fields);

static const struct fm_field open_task_fields[] = {
	FM_FIELD(fm_open_task, task, FM_OMIT),
	FM_FIELD(fm_open_task, offer, FM_OMIT),
	FM_VALUES(fm_open_task, cpus, FM_OMIT),
	FM_FIELD(fm_open_task, node, FM_OMIT),
	FM_FIELD(fm_open_task, gpu, FM_OMIT),
	FM_FIELD(fm_open_task, crowded, FM_OMIT),
	FM_FIELD(fm_open_task, share_thread, FM_OMIT),
	FM_FIELD(fm_open_task, watch, FM_OMIT),
};
FM_SCHEMA(fm_open_task, open_task_fields);

static const struct fm_field open_request_fields[] = {
	FM_FIELD(fm_open_request, names, FM_OMIT),
	FM_STRUCTS(fm_open_request, tasks, fm_open_task, FM_OMIT),
};
FM_SCHEMA(fm_open_request, open_request_fields);

static const struct fm_field task_address_fields[] = {
	FM_FIELD(fm_task_address, task, FM_OMIT),
	FM_FIELD(fm_task_address, body, FM_OMIT),
	FM_FIELD(fm_task_address, to, FM_OMIT),
	FM_FIELD(fm_task_address, from, FM_OMIT),
	FM_FIELD(fm_task_address, detail, FM_OMIT),
};
FM_SCHEMA(fm_task_address, task_address_fields);

static const struct fm_field address_message_fields[] = {
	FM_STRUCTS(fm_address_message, addresses, fm_task_address, FM_OMIT),
};
FM_SCHEMA(fm_address_message, address_message_fields);

static const struct fm_field time_message_fields[] = {
	FM_FIELD(fm_time_message, at_ns, FM_OMIT),
};
FM_SCHEMA(fm_time_message, time_message_fields);

static const struct fm_field error_message_fields[] = {
	FM_FIELD(fm_error_message, fault, FM_OMIT),
	FM_FIELD(fm_error_message, text, FM_OMIT),
	FM_FIELD(fm_error_message, task, FM_OMIT),
	FM_FIELD(fm_error_message, peer, FM_OMIT),
	FM_STRUCT(fm_error_message, resources, fm_host_resources, FM_OMIT),
	FM_FIELD(fm_error_message, stalled, FM_OMIT),
	FM_FIELD(fm_error_message, advice, FM_OMIT),
	FM_FIELD(fm_error_message, moving, FM_OMIT),
};
FM_SCHEMA(fm_error_message, error_message_fields);

static const struct fm_field measured_fields[] = {
	FM_FIELD(fm_measured, tally, FM_OMIT),
	FM_FIELD(fm_measured, latency, FM_OMIT),
};
FM_SCHEMA(fm_measured, measured_fields);

static const struct fm_field interval_message_fields[] = {
	FM_FIELD(fm_interval_message, task, FM_OMIT),
	FM_FIELD(fm_interval_message, index, FM_OMIT),
	FM_FIELD(fm_interval_message, begin_ns, FM_OMIT),
	FM_FIELD(fm_interval_message, kind, FM_OMIT),
	FM_INLINE(fm_interval_message, measured, fm_measured),
};
FM_SCHEMA(fm_interval_message, interval_message_fields);

static const struct fm_field report_run_fields[] = {
	FM_FIELD(fm_report_run, begin_ns, FM_OMIT),
	FM_FIELD(fm_report_run, idle_from_ns, FM_OMIT),
	FM_FIELD(fm_report_run, loaded, FM_OMIT),
	FM_FIELD(fm_report_run, progress, FM_OMIT),
};
FM_SCHEMA(fm_report_run, report_run_fields);

static const struct fm_field report_flow_fields[] = {
	FM_FIELD(fm_report_flow, flow, FM_OMIT),
	FM_FIELD(fm_report_flow, end_ns, FM_OMIT),
	FM_INLINE(fm_report_flow, measured, fm_measured),
	FM_STRUCT(fm_report_flow, run, fm_report_run, FM_OMIT),
};
FM_SCHEMA(fm_report_flow, report_flow_fields);

static const struct fm_field report_inflow_fields[] = {
	FM_FIELD(fm_report_inflow, flow, FM_OMIT),
	FM_FIELD(fm_report_inflow, busy_ns, FM_OMIT),
	FM_FIELD(fm_report_inflow, bytes, FM_OMIT),
};
FM_SCHEMA(fm_report_inflow, report_inflow_fields);

static const struct fm_field report_exchange_fields[] = {
	FM_FIELD(fm_report_exchange, iterations, FM_OMIT),
	FM_FIELD(fm_report_exchange, timed_ns, FM_OMIT),
	FM_FIELD(fm_report_exchange, reducing_ns, FM_OMIT),
	FM_FIELD(fm_report_exchange, paused_ns, FM_OMIT),
	FM_STRUCTS(fm_report_exchange, inflows, fm_report_inflow, FM_OMIT),
};
FM_SCHEMA(fm_report_exchange, report_exchange_fields);

static const struct fm_field report_fields[] = {
	FM_FIELD(fm_report, begin_ns, FM_OMIT),
	FM_FIELD(fm_report, end_ns, FM_OMIT),
	FM_FIELD(fm_report, kind, FM_OMIT),
	FM_INLINE(fm_report, measured, fm_measured),
	FM_FIELD(fm_report, service, FM_OMIT),
	FM_FIELD(fm_report, rounds, FM_OMIT),
	FM_STRUCTS(fm_report, parts, fm_measured, FM_OMIT),
	FM_STRUCTS(fm_report, flows, fm_report_flow, FM_OMIT),
	FM_STRUCT(fm_report, exchange, fm_report_exchange, FM_OMIT),
	FM_STRUCTS(fm_report, trace, fm_row_traced, FM_OMIT),
	FM_FIELD(fm_report, errors, FM_OMIT),
	FM_FIELD(fm_report, verified_bytes, FM_OMIT),
	FM_FIELD(fm_report, spoilt, FM_OMIT),
	FM_FIELD(fm_report, counters, FM_OMIT),
	FM_STRUCTS(fm_report, notices, fm_row_notice, FM_OMIT),
	FM_STRUCT(fm_report, details, fm_row_details, FM_OMIT),
	FM_FIELD(fm_report, priority, FM_OMIT),
	FM_STRUCT(fm_report, end, fm_row_end, FM_OMIT),
};
FM_SCHEMA(fm_report, report_fields);

static const struct fm_field report_message_fields[] = {
	FM_STRUCTS(fm_report_message, tasks, fm_report, FM_OMIT),
};
FM_SCHEMA(fm_report_message, report_message_fields);

static const struct fm_field survey_absence_fields[] = {
	FM_FIELD(fm_survey_absence, provider, FM_OMIT),
	FM_FIELD(fm_survey_absence, kind, FM_OMIT),
	FM_FIELD(fm_survey_absence, reason, FM_OMIT),
};
FM_SCHEMA(fm_survey_absence, survey_absence_fields);

static const struct fm_field survey_port_fields[] = {
	FM_FIELD(fm_survey_port, device, FM_OMIT),
	FM_FIELD(fm_survey_port, mtu, FM_OMIT),
	FM_FIELD(fm_survey_port, pcie_width, FM_OMIT),
	FM_FIELD(fm_survey_port, pcie_gigatransfers, FM_OMIT),
	FM_FIELD(fm_survey_port, may_be_local, FM_OMIT),
};
FM_SCHEMA(fm_survey_port, survey_port_fields);

static const struct fm_field survey_summary_fields[] = {
	FM_STRUCTS(fm_survey_summary, ports, fm_survey_port, FM_OMIT),
	FM_FIELD(fm_survey_summary, switches, FM_OMIT),
	FM_FIELD(fm_survey_summary, host, FM_OMIT),
	FM_FIELD(fm_survey_summary, libfabric, FM_OMIT),
	FM_FIELD(fm_survey_summary, variables, FM_OMIT),
	FM_STRUCTS(fm_survey_summary, absent, fm_survey_absence, FM_OMIT),
};
FM_SCHEMA(fm_survey_summary, survey_summary_fields);
/* clang-format on */
