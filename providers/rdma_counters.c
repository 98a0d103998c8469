/* What the counters under /sys/class/infiniband mean. The names are the kernel drivers' own. */
#include "providers/rdma.h"

#define STICKS(bits) .sticks_at_bits = (bits)
#define WRAPS .wraps_at_bits = 32

/* InfiniBand's own, which mlx4, mlx5 and hfi1 keep on any link layer. */
static const struct fm_counter_rule port_rules[] = {
	/* These have 64 bits on a port with extended counters. */
	{"port_xmit_data", FM_MEANS_SENT_BYTES, .scale = 4, STICKS(32)},
	{"port_rcv_data", FM_MEANS_RECEIVED_BYTES, .scale = 4, STICKS(32)},
	{"port_xmit_packets", FM_MEANS_SENT_PACKETS, STICKS(32)},
	{"port_rcv_packets", FM_MEANS_RECEIVED_PACKETS, STICKS(32)},

	{"port_xmit_wait", FM_MEANS_CREDIT_WAIT, STICKS(32)},
	{"port_xmit_discards", FM_MEANS_SEND_DROPS, STICKS(16)},
	{"excessive_buffer_overrun_errors", FM_MEANS_RECEIVE_DROPS, STICKS(4)},
	{"symbol_error", FM_MEANS_SYMBOL_ERRORS, STICKS(16)},
	{"port_rcv_errors", FM_MEANS_DAMAGED, STICKS(16)},
	{"local_link_integrity_errors", FM_MEANS_DAMAGED, STICKS(4)},
	{"port_rcv_remote_physical_errors", FM_MEANS_DAMAGED_UPSTREAM, STICKS(16)},
	{"link_downed", FM_MEANS_LINK_DOWN, STICKS(8)},
	{"link_error_recovery", FM_MEANS_LINK_DOWN, STICKS(8)},
	{"port_*_constraint_errors", STICKS(8)},
	{"port_rcv_switch_relay_errors", STICKS(16)},
	{"VL15_dropped", STICKS(16)},
	{.names = "*"},
	{0},
};

static const struct fm_counter_rule driver_rules[] = {
	FM_RULE("lifespan", NO_COUNTER),

	/* mlx5. Its queue counters have 32 bits. Newer kernels give bnxt_re these names too. */
	{"packet_seq_err", FM_MEANS_RETRIES, WRAPS},
	{"implied_nak_seq_err", FM_MEANS_RETRIES, WRAPS},
	{"roce_adp_retrans", FM_MEANS_RETRIES, WRAPS},
	{"local_ack_timeout_err", FM_MEANS_TIMEOUTS, WRAPS},
	{"req_transport_retries_exceeded", FM_MEANS_GAVE_UP, WRAPS},
	{"out_of_sequence", FM_MEANS_OUT_OF_ORDER, WRAPS},
	{"out_of_buffer", FM_MEANS_NO_RECEIVE, WRAPS},
	{"rnr_nak_retry_err", FM_MEANS_PEER_NOT_READY, WRAPS},
	{"duplicate_request", WRAPS},
	{"rx_*_requests", WRAPS},
	{"req_*", WRAPS},
	{"resp_*", WRAPS},
	{"roce_*", WRAPS},
	FM_RULE("np_ecn_marked_roce_packets", ECN_MARKS),
	FM_RULE("rp_cnp_handled", CNP_HANDLED),
	FM_RULE("rp_cnp_ignored", CNP_IGNORED),
	FM_RULE("rx_icrc_encapsulated", DAMAGED_UPSTREAM),

	/* efa and bnxt_re */
	FM_RULE("tx_bytes", SENT_BYTES),
	FM_RULE("rx_bytes", RECEIVED_BYTES),
	FM_RULE("tx_pkts", SENT_PACKETS),
	FM_RULE("rx_pkts", RECEIVED_PACKETS),

	/* efa */
	FM_RULE("retrans_pkts", RETRANSMITS),
	FM_RULE("retrans_timeout_events", TIMEOUTS),
	FM_RULE("unresponsive_remote_events", GAVE_UP),
	FM_RULE("rx_drops", RECEIVE_DROPS),

	/* bnxt_re */
	FM_RULE("active_*", NO_COUNTER),
	FM_RULE("watermark_*", NO_COUNTER),
	FM_RULE("db_fifo_register", NO_COUNTER),
	FM_RULE("seq_err_naks_rcvd", RETRIES),
	FM_RULE("to_retransmits", TIMEOUTS),
	FM_RULE("max_retry_exceeded", GAVE_UP),
	FM_RULE("oos_drop_count", OUT_OF_ORDER),
	FM_RULE("rx_roce_discards", RECEIVE_DROPS),
	FM_RULE("tx_roce_discards", SEND_DROPS),
	FM_RULE("rx_out_of_buffer", NO_RECEIVE),
	FM_RULE("rnr_naks_rcvd", PEER_NOT_READY),
	FM_RULE("rx_ecn_marked_pkts", ECN_MARKS),
	FM_RULE("rx_cnp_pkts", CNP_HANDLED),
	FM_RULE("res_[rt]x_pci_err", PCIE_ERRORS),

	/* irdma. Newer kernels drop the prefix "tcp". */
	FM_RULE("ip[46]OutOctets", SENT_BYTES),
	FM_RULE("ip[46]InOctets", RECEIVED_BYTES),
	FM_RULE("ip[46]OutPkts", SENT_PACKETS),
	FM_RULE("ip[46]InPkts", RECEIVED_PACKETS),
	FM_RULE("*RetransSegs", RETRANSMITS),
	FM_RULE("ip[46]InDiscards", RECEIVE_DROPS),
	FM_RULE("RxECNMrkd", ECN_MARKS),
	FM_RULE("cnpHandled", CNP_HANDLED),
	FM_RULE("cnpIgnored", CNP_IGNORED),

	/* rxe */
	FM_RULE("sent_pkts", SENT_PACKETS),
	FM_RULE("rcvd_pkts", RECEIVED_PACKETS),
	FM_RULE("completer_retry_err", RETRIES),
	FM_RULE("rcvd_seq_err", RETRIES),
	FM_RULE("retry_exceeded_err", GAVE_UP),
	FM_RULE("out_of_seq_request", OUT_OF_ORDER),
	FM_RULE("send_err", SEND_DROPS),
	FM_RULE("send_rnr_err", NO_RECEIVE),
	FM_RULE("rcvd_rnr_err", PEER_NOT_READY),
	FM_RULE("link_downed", LINK_DOWN),

	/* hfi1, of the port and of the device */
	FM_RULE("RcResend", RETRIES),
	FM_RULE("RcTimeOut", TIMEOUTS),
	FM_RULE("RnrNak", PEER_NOT_READY),
	FM_RULE("RcvHdrOvr*", RECEIVE_DROPS),
	FM_RULE("RcvOverflow", RECEIVE_DROPS),
	FM_RULE("DcRecvErr", DAMAGED),
	FM_RULE("DcRmtPhyErr", DAMAGED_UPSTREAM),
	FM_RULE("RxICrcErr", DAMAGED_UPSTREAM),

	{.names = "*"},
	{0},
};

const struct fm_counter_source fm_rdma_counters[] = {
	{port_rules, FM_ORIGIN_SYSFS, FM_RDMA_CLASS, "counters", .per_port = true},
	{driver_rules, FM_ORIGIN_SYSFS, FM_RDMA_CLASS, "hw_counters", .per_port = true,
	 .cached = true},
	{driver_rules, FM_ORIGIN_SYSFS, FM_RDMA_CLASS, "hw_counters", .cached = true},
	{0},
};
