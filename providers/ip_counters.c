/* What the counters of TCP, UDP and Ethernet cards mean. */
#include "providers/profile.h"

#define MICROSECONDS .scale = 1000

static const struct fm_counter_rule tcp_rules[] = {
	FM_RULE("TcpRto*", NO_COUNTER),
	FM_RULE("TcpMaxConn", NO_COUNTER),
	FM_RULE("TcpCurrEstab", NO_COUNTER),
	FM_RULE("TcpOutSegs", TCP_SEGMENTS),
	FM_RULE("TcpRetransSegs", TCP_RETRANSMITS),
	/* Kernels before 5.9 have only the second. */
	FM_RULE("TcpExtTCPDSACKRecvSegs", TCP_SPURIOUS),
	FM_RULE("TcpExtTCPDSACKRecv", TCP_SPURIOUS),
	FM_RULE("TcpExtTCPTimeouts", TCP_TIMEOUTS),
	{.names = "Tcp*"},
	{0},
};

const struct fm_counter_source fm_tcp_counters[] = {
	{tcp_rules, FM_ORIGIN_SNMP, .path = "/proc/net/snmp"},
	{tcp_rules, FM_ORIGIN_SNMP, .path = "/proc/net/netstat"},
	{0},
};

static const struct fm_counter_rule udp_rules[] = {
	FM_RULE("UdpLite*", NO_COUNTER),
	FM_RULE("Udp*InDatagrams", UDP_DELIVERED),
	FM_RULE("Udp*RcvbufErrors", UDP_OVERFLOWS),
	{.names = "Udp*"},
	{.names = "Ip*Reasm*"},
	{0},
};

const struct fm_counter_source fm_udp_counters[] = {
	{udp_rules, FM_ORIGIN_SNMP, .path = "/proc/net/snmp"},
	{udp_rules, FM_ORIGIN_SNMP, .path = "/proc/net/snmp6"},
	{0},
};

static const struct fm_counter_rule interface_rules[] = {
	FM_RULE("tx_bytes", SENT_BYTES),
	FM_RULE("rx_bytes", RECEIVED_BYTES),
	FM_RULE("tx_packets", SENT_PACKETS),
	FM_RULE("rx_packets", RECEIVED_PACKETS),
	FM_RULE("rx_crc_errors", DAMAGED),
	FM_RULE("rx_dropped", RECEIVE_DROPS),
	FM_RULE("rx_missed_errors", RECEIVE_DROPS),
	FM_RULE("rx_over_errors", RECEIVE_DROPS),
	FM_RULE("tx_dropped", SEND_DROPS),
	{.names = "*"},
	{0},
};

/* A card has up to thousands. Only those about pauses, drops and errors are recorded. */
static const struct fm_counter_rule ethtool_rules[] = {
	/* mlx5 */
	{"rx_*_pause_duration", FM_MEANS_PAUSED_NS, MICROSECONDS},
	{"tx_*_pause_duration", FM_MEANS_PAUSING_NS, MICROSECONDS},
	FM_RULE("rx_pause_ctrl_phy", PAUSES_RECEIVED),
	FM_RULE("tx_pause_ctrl_phy", PAUSES_SENT),
	FM_RULE("rx_discards_phy", RECEIVE_DROPS),
	FM_RULE("rx_prio?_discards", RECEIVE_DROPS),
	FM_RULE("rx_out_of_buffer", RECEIVE_DROPS),
	FM_RULE("tx_discards_phy", SEND_DROPS),
	FM_RULE("rx_symbol_err_phy", SYMBOL_ERRORS),
	FM_RULE("rx_pcs_symbol_err_phy", SYMBOL_ERRORS),
	FM_RULE("[rt]x_pci_signal_integrity", PCIE_ERRORS),
	{.names = "rx_bits_phy"},
	{.names = "module_*"},
	{.names = "outbound_pci_*_events"},

	/* bnxt_en */
	{"pfc_pri?_rx_duration_us", FM_MEANS_PAUSED_NS, MICROSECONDS},
	{"pfc_pri?_tx_duration_us", FM_MEANS_PAUSING_NS, MICROSECONDS},
	FM_RULE("rx_pause_frames", PAUSES_RECEIVED),
	FM_RULE("tx_pause_frames", PAUSES_SENT),
	FM_RULE("rx_pfc_frames", PAUSES_RECEIVED),
	FM_RULE("tx_pfc_frames", PAUSES_SENT),
	FM_RULE("rx_fcs_err_frames", DAMAGED),
	FM_RULE("rx_fec_uncorrectable_blocks", SYMBOL_ERRORS),

	/* ice and i40e */
	FM_RULE("*link_xoff_rx*", PAUSES_RECEIVED),
	FM_RULE("*link_xoff_tx*", PAUSES_SENT),
	FM_RULE("*rx_priority_?_xoff*", PAUSES_RECEIVED),
	FM_RULE("*tx_priority_?_xoff*", PAUSES_SENT),
	FM_RULE("rx_dropped.nic", RECEIVE_DROPS),

	/* ena */
	FM_RULE("bw_*_allowance_exceeded", THROTTLED),
	FM_RULE("pps_allowance_exceeded", THROTTLED),

	/* enic, which usNIC shares its port with */
	FM_RULE("rx_no_bufs", RECEIVE_DROPS),

	/* Several drivers. */
	FM_RULE("*rx_crc_errors*", DAMAGED),
	FM_RULE("link_down_events*", LINK_DOWN),
	{.names = "*pause*"},
	{.names = "*drop*"},
	{.names = "*discard*"},
	{.names = "*_err*"},
	{.names = "*corrected*"},
	{.names = "*_exceeded"},
	{0},
};

static const struct fm_counter_source ethernet_counters[] = {
	{interface_rules, .origin = FM_ORIGIN_INTERFACE},
	{ethtool_rules, .origin = FM_ORIGIN_ETHTOOL},
};

const struct fm_counter_source *fm_counter_source_of(const char *provider, size_t index)
{
	const struct fm_counter_source *own = fm_layers_of(provider).core->counters;

	for (; own && own->rules; own++)
		if (index-- == 0)
			return own;
	return index < FM_COUNT(ethernet_counters) ? &ethernet_counters[index] : NULL;
}
