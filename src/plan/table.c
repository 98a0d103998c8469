#include "table.h"

#include <stddef.h>

#include "entry.h"
#include "fabmark/plan.h"

#define ON(command) (1U << FM_COMMAND_##command)
#define STREAMS (ON(BANDWIDTH) | ON(RUN))
#define TABLES (ON(SST) | ON(RUN))
#define RANKS (ON(COLLECTIVE) | ON(RUN))
#define SERIES (STREAMS | ON(LATENCY))
#define QUEUED (STREAMS | ON(COMPARE) | ON(SCAN))
#define TRAFFIC (SERIES | ON(COMPARE) | ON(SCAN) | ON(LOAD))
#define MEASURING (TRAFFIC | ON(SST) | ON(COLLECTIVE))
#define REPEATING (SERIES | ON(COMPARE) | ON(SST) | ON(COLLECTIVE))
#define REACHING (MEASURING | ON(DOCTOR))
#define PLACING (REACHING | ON(INFO))

#define IN(bits) .patterns = (bits)
#define PINGPONG FM_PATTERN_BIT(PINGPONG)
#define STREAMING FM_PATTERNS_STREAMING
#define INCAST FM_PATTERN_BIT(INCAST)
#define COLLECTIVE FM_PATTERN_BIT(COLLECTIVE)
#define MATRIX FM_PATTERN_BIT(MATRIX)
#define EXCHANGE (COLLECTIVE | MATRIX)
#define RPC FM_PATTERN_BIT(RPC)
#define TABLE FM_PATTERN_BIT(SST)
#define NEED(what) (1U << FM_NEED_##what)

#define FIELD(structure, member) \
	.field = #member, .offset = offsetof(structure, member), \
	.size = sizeof(((structure *)NULL)->member)
#define CASE(member) FIELD(struct fm_settings, member), .scope = FM_SCOPE_CASE
#define RUN(member) FIELD(struct fm_options, member), .scope = FM_SCOPE_RUN
#define INVOCATION(member) FIELD(struct fm_options, member), .scope = FM_SCOPE_INVOCATION

#define SWITCH .type = FM_TYPE_SWITCH
#define COUNT(least, most) .type = FM_TYPE_COUNT, .value = "N", .min = (least), .max = (most)
#define SIZE(least, most) .type = FM_TYPE_SIZE, .value = "SIZE", .min = (least), .max = (most)
#define TIME(least) .type = FM_TYPE_TIME, .value = "TIME", .min = (least), .max = MONTH
#define RATE .type = FM_TYPE_RATE, .value = "RATE"
#define PERCENT(least, most) \
	.type = FM_TYPE_FRACTION, .value = "PERCENT", .min = (least), .max = (most)
#define CHOICE(names) .type = FM_TYPE_CHOICE, .choices = (names)
#define TEXT(what) .type = FM_TYPE_TEXT, .value = (what)
#define POINTER(what) .type = FM_TYPE_POINTER, .value = (what), .has_commas = true

#define MILLISECOND UINT64_C(1000000)
#define MONTH (MILLISECOND * 1000 * 3600 * 24 * 30)
#define MANY (UINT64_C(1) << 53)
#define MEBI (UINT64_C(1) << 20)
#define GIBI (UINT64_C(1) << 30)
#define QUOTED(text) #text
#define AS_TEXT(macro) QUOTED(macro)

/* clang-format off */
const struct fm_setting fm_setting_table[] = {
	{"provider", .letter = 'p', CASE(provider), TEXT("NAME[/ENDPOINT]"),
	 .read = fm_read_provider,
	 .commands = PLACING, .lists = PLACING & ~ON(SCAN), .heading = "What to measure",
	 .needs = NEED(THIS_MACHINE),
	 .help = "provider or stack, such as tcp or verbs+rxm (default: the best usable one)"},
	{"endpoint", .letter = 'e', CASE(endpoint), CHOICE(fm_endpoint_names), .commands = PLACING,
	 .needs = NEED(THIS_MACHINE),
	 .help = "endpoint type (auto is the provider's native one)"},
	{"device", .letter = 'd', CASE(device), TEXT("NAME"), .read = fm_read_device,
	 .has_commas = true, .commands = PLACING,
	 .help = "device, DEVICE:PORT or interface; A,B gives each agent its own (default: the nearest)"},
	{"rails", CASE(rails), TEXT("all|N|NAME,..."), .read = fm_read_rails, .has_commas = true,
	 .commands = STREAMS | ON(COMPARE) | ON(LOAD) | ON(COLLECTIVE), IN(~TABLE),
	 .help = "drive these devices of each host at once, and report each one and their total"},
	{"cpus", CASE(cpus), TEXT("LIST"), .read = fm_read_cpus, .has_commas = true,
	 .commands = PLACING,
	 .help = "CPUs to run on, such as 0-3,8 (default: the inherited binding)"},
	{"pattern", CASE(pattern), CHOICE(fm_pattern_names), .initial = "flows",
	 .commands = ON(BANDWIDTH) | ON(LATENCY) | ON(LOAD), .help = "who sends to whom"},
	{"matrix", CASE(matrix), TEXT("FILE"), .has_commas = true, .commands = STREAMS, IN(MATRIX),
	 .help = "bytes that each agent sends to each other one, for --pattern matrix"},
	{"op", .letter = 'o', CASE(op), CHOICE(fm_op_names), .initial = "send",
	 .commands = TRAFFIC | ON(INFO) | ON(COLLECTIVE),
	 .lists = SERIES | ON(LOAD) | ON(COMPARE) | ON(COLLECTIVE),
	 IN(~TABLE), .needs = NEED(THIS_MACHINE), .help = "operation"},
	{"size", .letter = 's', CASE(size), SIZE(1, FM_MAX_COLLECTIVE_BYTES), .initial = "64KiB",
	 .commands = MEASURING, .lists = MEASURING & ~ON(SCAN), .help = "message size"},
	{"size-distribution", CASE(size_distribution), TEXT("FILE"), .has_commas = true,
	 .commands = SERIES | ON(LOAD), IN(STREAMING | INCAST),
	 .help = "draw each size from this cumulative distribution, instead of --size"},
	{"reply-size", CASE(reply_size), SIZE(1, GIBI), .commands = SERIES | ON(LOAD),
	 .lists = SERIES | ON(LOAD), IN(RPC),
	 .help = "size of each reply, for --pattern rpc (default: that of the request)"},
	{"all-sizes", .letter = 'a', .scope = FM_SCOPE_RUN, .type = FM_TYPE_SHORTHAND,
	 .commands = SERIES | ON(COMPARE) | ON(COLLECTIVE),
	 .help = "the same as --size " FM_ALL_SIZES},
	{"verify", CASE(verify), SWITCH, .commands = MEASURING, .needs = NEED(ROUNDS),
	 .help = "check the sender, sequence number and every byte on arrival"},
	{"seed", CASE(seed), COUNT(0, UINT64_MAX), .initial = "1", .commands = MEASURING,
	 .help = "seed for all random choices"},

	{"collective", CASE(collective), CHOICE(fm_collective_names), .initial = "all-reduce",
	 .commands = RANKS, .lists = RANKS, .heading = "Collectives", IN(COLLECTIVE),
	 .help = "what the ranks do"},
	{"algorithm", CASE(algorithm), CHOICE(fm_algorithm_names), .initial = "auto",
	 .commands = RANKS, .lists = RANKS, IN(COLLECTIVE),
	 .help = "how they do it (auto is ring, except for all-to-all and barrier)"},
	{"reduce", CASE(reduce), SWITCH, .commands = RANKS, IN(COLLECTIVE), .needs = NEED(SUMS),
	 .help = "also compute the sums, in host memory (default: only move the data)"},

	{"workload", CASE(workload), CHOICE(fm_workload_names), .initial = "count",
	 .commands = TABLES, .lists = TABLES, .heading = "The shared state table", IN(TABLE),
	 .help = "what the members do"},
	{"row-size", CASE(row_size), SIZE(8, 16 * MEBI), .initial = "64", .commands = TABLES,
	 .lists = TABLES, IN(TABLE), .needs = NEED(ROWS),
	 .help = "how much of its row a member writes to the others"},
	{"predicates", CASE(predicates), COUNT(1, MEBI), .initial = "1", .commands = TABLES,
	 .lists = TABLES, IN(TABLE), .help = "predicates that each member evaluates"},
	{"slots", CASE(slots), COUNT(1, 65536), .initial = "16", .commands = TABLES,
	 IN(TABLE), .needs = NEED(MULTICAST), .help = "messages in a multicast sender's ring"},
	{"senders", CASE(senders), CHOICE(fm_senders_names), .initial = "one", .commands = TABLES,
	 IN(TABLE), .needs = NEED(MULTICAST), .help = "which members multicast"},

	{"iterations", .letter = 'n', CASE(iterations), COUNT(1, MANY), .commands = MEASURING,
	 .heading = "How long", .needs = NEED(ROUNDS),
	 .help = "measure exactly this many operations per initiator"},
	{"duration", .letter = 'D', CASE(duration_ns), TIME(1000), .initial = "1s",
	 .commands = REACHING, .needs = NEED(ROUNDS) | NEED(TRAFFIC),
	 .help = "how long to measure each repeat of each case"},
	{"warmup", .letter = 'w', CASE(warmup_ns), TIME(0), .initial = "200ms", .needs_unit = true,
	 .commands = REACHING, .needs = NEED(TRAFFIC),
	 .help = "run for this long before measuring"},
	{"delay", CASE(delay_ns), TIME(0), .commands = SERIES | ON(SST) | ON(COLLECTIVE),
	 .help = "wait for this long before the warm-up"},
	{"cooldown", CASE(cooldown_ns), TIME(0), .commands = SERIES | ON(SST) | ON(COLLECTIVE),
	 .help = "continue the traffic for this long after measuring"},
	{"drain", CASE(drain_ns), TIME(1), .commands = TRAFFIC | ON(COLLECTIVE), IN(~TABLE),
	 .help = "longest wait for the last operations (default: while they keep completing)"},
	{"allow-unfinished", CASE(allow_unfinished), SWITCH, .commands = SERIES,
	 IN(~EXCHANGE),
	 .help = "do not fail the case if operations are still outstanding after --drain"},
	{"max-ops", CASE(max_ops), COUNT(1, MANY), .commands = SERIES | ON(SST) | ON(COLLECTIVE),
	 .needs = NEED(ROUNDS), .help = "end early after this many operations per initiator"},
	{"min-completions", CASE(min_completions), COUNT(1, MANY),
	 .commands = SERIES | ON(COLLECTIVE),
	 .help = "fail a case that completes fewer operations"},
	{"repeat", CASE(repeat), COUNT(1, 10000), .initial = "1", .commands = MEASURING,
	 .help = "measure each case this many times"},
	{"precision", RUN(precision), PERCENT(100, 1000000), .commands = REPEATING,
	 .help = "repeat until the 95% confidence interval is this tight"},
	{"time-limit", RUN(time_limit_ns), TIME(MILLISECOND), .initial = "60s",
	 .commands = REPEATING, .needs = NEED(PRECISION),
	 .help = "stop the repeats of --precision after this long"},
	{"timeout", CASE(timeout_ns), TIME(10 * MILLISECOND), .initial = "10s",
	 .commands = PLACING | ON(SERVE), .needs = NEED(TRAFFIC),
	 .help = "longest wait for a peer"},

	{"depth", .letter = 't', CASE(depth), COUNT(1, MEBI), .initial = "64",
	 .commands = TRAFFIC | ON(COLLECTIVE),
	 .heading = "Load", IN(~TABLE), .needs = NEED(QUEUE),
	 .help = "maximum outstanding operations per flow, or with -q per endpoint"},
	{"total-depth", CASE(total_depth), COUNT(1, GIBI), .commands = QUEUED | ON(LOAD),
	 IN(~TABLE & ~EXCHANGE), .needs = NEED(QUEUE),
	 .help = "maximum outstanding operations per initiator"},
	{"window", CASE(window), CHOICE(fm_window_names), .initial = "sliding", .commands = QUEUED,
	 IN(STREAMING & ~RPC), .help = "post on each completion, or only when all have completed"},
	{"rate", CASE(rate), RATE, .commands = STREAMS, IN(STREAMING),
	 .help = "run an open loop at this rate per initiator, such as 1000/s or 5Gb/s"},
	{"arrival", CASE(arrival), CHOICE(fm_arrival_names), .initial = "fixed",
	 .commands = STREAMS | ON(LOAD), IN(~TABLE & ~EXCHANGE), .needs = NEED(OPEN_LOOP),
	 .help = "distribution of the gaps in an open loop"},
	{"backlog", CASE(backlog), COUNT(1, 16 * MEBI), .initial = "65536",
	 .commands = STREAMS | ON(LOAD), IN(~TABLE & ~EXCHANGE), .needs = NEED(OPEN_LOOP),
	 .help = "operations that an open loop may queue per thread; more are dropped"},
	{"batch", CASE(batch), COUNT(1, MEBI), .initial = "1", .commands = QUEUED | ON(LOAD),
	 IN(STREAMING | INCAST), .help = "operations posted together"},
	{"signal-every", CASE(signal_every), COUNT(1, MEBI), .initial = "1",
	 .commands = QUEUED | ON(LOAD),
	 IN(~EXCHANGE), .help = "ask for a completion on only one operation in N"},
	{"inject", CASE(inject), .type = FM_TYPE_INJECT, .value = "SIZE|auto|off", .max = GIBI,
	 .initial = "auto", .commands = TRAFFIC | ON(COLLECTIVE), .needs = NEED(PAYLOAD),
	 .help = "inject messages up to this size"},
	{"completion", CASE(completion), CHOICE(fm_level_names), .initial = "auto",
	 .commands = TRAFFIC | ON(COLLECTIVE), .help = "completion level"},
	{"bidirectional", .letter = 'b', CASE(bidirectional), SWITCH,
	 .commands = SERIES | ON(COMPARE) | ON(LOAD), IN(STREAMING | PINGPONG),
	 .help = "run each flow in both directions"},
	{"choice", CASE(choice), CHOICE(fm_choice_names), .initial = "round-robin",
	 .commands = STREAMS | ON(LOAD), IN(~TABLE & ~EXCHANGE),
	 .help = "how to choose the flow or endpoint for the next operation"},
	{"degree", CASE(degree), COUNT(1, FM_MAX_AGENTS), .commands = SERIES | ON(LOAD),
	 IN(INCAST | RPC),
	 .help = "sources in each round of an incast, or servers per call of rpc (default: all)"},
	{"rest", CASE(rest_ns), TIME(0), .needs_unit = true, .commands = STREAMS, IN(INCAST),
	 .help = "pause between the rounds of an incast"},

	{"endpoints", .letter = 'q', CASE(endpoints), COUNT(1, 65536), .initial = "1",
	 .commands = TRAFFIC, .heading = "Resources",
	 IN(~EXCHANGE), .help = "endpoints per flow"},
	{"endpoint-per", CASE(endpoint_per), CHOICE(fm_endpoint_scope_names), .initial = "auto",
	 .before = "flow", .commands = TRAFFIC | ON(COLLECTIVE), .needs = NEED(FLOWS),
	 .help = "give each thread one endpoint for all its peers, or each flow its own"},
	{"threads", CASE(threads), COUNT(1, 256), .initial = "1", .commands = TRAFFIC,
	 IN(~TABLE & ~EXCHANGE),
	 .help = "threads per agent, which divide its flows among them"},
	{"contexts", CASE(contexts), COUNT(1, 256), .commands = TRAFFIC,
	 IN(~EXCHANGE),
	 .help = "use a scalable endpoint with this many contexts, each with a thread"},
	{"tx-size", CASE(tx_size), COUNT(1, MANY), .commands = MEASURING | ON(INFO),
	 .needs = NEED(THIS_MACHINE), .help = "entries in a transmit queue"},
	{"rx-size", CASE(rx_size), COUNT(1, MANY), .commands = MEASURING | ON(INFO),
	 .needs = NEED(THIS_MACHINE), .help = "entries in a receive queue"},
	{"cq-size", CASE(cq_size), COUNT(1, GIBI), .commands = TRAFFIC | ON(COLLECTIVE),
	 .help = "entries in a completion queue"},
	{"iov", CASE(iov), COUNT(1, MEBI), .commands = TRAFFIC,
	 IN(~EXCHANGE), .help = "post each message in this many segments"},
	{"receives", CASE(receives), COUNT(1, MEBI), .commands = TRAFFIC | ON(COLLECTIVE),
	 .help = "receives to keep posted per endpoint"},
	{"shared-rx", CASE(shared_rx), SWITCH, .commands = TRAFFIC,
	 .help = "make a thread's endpoints share one receive context"},
	{"multi-recv", CASE(multi_recv), SWITCH, .commands = TRAFFIC,
	 .help = "use multi-receive buffers, each of which holds many messages"},
	{"cq", CASE(cq), CHOICE(fm_cq_scope_names), .initial = "shared", .commands = TRAFFIC,
	 IN(~TABLE), .help = "one completion queue per thread, or one per endpoint"},
	{"wait", CASE(wait), CHOICE(fm_wait_names), .initial = "poll",
	 .commands = TRAFFIC | ON(COLLECTIVE),
	 .help = "spin or sleep while waiting for completions"},
	{"eager-poll", CASE(eager_poll), SWITCH, .commands = TRAFFIC, IN(~TABLE),
	 .help = "does nothing, and is accepted for older scripts"},
	{"domain", CASE(domain), CHOICE(fm_domain_scope_names), .initial = "thread",
	 .commands = TRAFFIC | ON(COLLECTIVE), .help = "open one libfabric domain per"},
	{"regions", CASE(regions), COUNT(1, 65536), .initial = "1", .commands = TRAFFIC,
	 IN(~EXCHANGE), .help = "memory regions per endpoint, used in turn"},
	{"working-set", CASE(working_set), SIZE(1, 1024 * GIBI), .commands = TRAFFIC,
	 IN(~EXCHANGE), .help = "total size of the buffers that each endpoint cycles through"},
	{"scatter", CASE(scatter), SWITCH, .commands = SERIES | ON(LOAD), IN(~(TABLE | EXCHANGE)),
	 .needs = NEED(WORKING_SET),
	 .help = "take the buffers of --working-set in scattered order, not one after another"},
	{"fresh-payload", CASE(fresh_payload), SWITCH, .commands = TRAFFIC,
	 IN(~TABLE & ~EXCHANGE), .needs = NEED(PAYLOAD),
	 .help = "rewrite the payload before each operation"},
	{"huge-pages", CASE(huge_pages), SWITCH, .commands = TRAFFIC | ON(COLLECTIVE),
	 .help = "put buffers on huge pages"},
	{"memory", CASE(memory), TEXT("KIND"), .read = fm_read_memory, .has_commas = true,
	 .commands = TRAFFIC | ON(COLLECTIVE), IN(~TABLE),
	 .help = "host, cuda[:N] or rocm[:N]; A,B gives each agent its own (default: host)"},
	{"dmabuf", CASE(dmabuf), CHOICE(fm_dmabuf_names), .initial = "auto",
	 .commands = TRAFFIC | ON(COLLECTIVE),
	 IN(~TABLE), .needs = NEED(GPU) | NEED(UNSTAGED),
	 .help = "register a GPU's memory as a dmabuf"},
	{"staged", CASE(staged), SWITCH, .commands = TRAFFIC | ON(COLLECTIVE), IN(~TABLE),
	 .needs = NEED(GPU),
	 .help = "copy a GPU's data through pinned host memory, on any provider"},
	{"traffic-class", CASE(traffic_class), TEXT("CLASS"), .read = fm_read_traffic_class,
	 .commands = TRAFFIC | ON(COLLECTIVE),
	 .help = "a class such as low-latency or bulk-data, or dscp:N"},

	{"time-ops", CASE(time_ops), SWITCH, .commands = QUEUED, .heading = "Statistics",
	 IN(~TABLE & ~EXCHANGE), .help = "time each operation of a closed loop"},
	{"interval", CASE(interval_ns), TIME(MILLISECOND), .initial = "1s", .commands = MEASURING,
	 .help = "length of the intervals that are reported while running"},
	{"trace", CASE(trace), COUNT(0, 100000), .commands = SERIES, IN(~TABLE & ~EXCHANGE),
	 .help = "record the timestamps of this many operations per thread"},

	{"min-bandwidth", CASE(min_bandwidth), .type = FM_TYPE_BANDWIDTH, .value = "RATE|PERCENT",
	 .read = fm_read_min_bandwidth, .has_commas = true, .commands = MEASURING, IN(~PINGPONG),
	 .heading = "Limits", .needs = NEED(BANDWIDTH),
	 .help = "exit with 3 below this bandwidth, such as 90Gb/s, or 95% of line rate"},
	{"max-latency", CASE(max_latency_ns), TIME(1), .needs_unit = true,
	 .read = fm_read_max_latency,
	 .commands = MEASURING, .needs = NEED(LATENCY),
	 .help = "exit with 3 if the median latency is above this"},
	{"slo", CASE(slo), TEXT("PERCENTILE=TIME"), .read = fm_read_slo, .has_commas = true,
	 .commands = MEASURING,
	 .help = "exit with 3 unless this is met, such as p99=50us; load finds the highest rate that does"},

	{"baseline", RUN(baseline), POINTER("NAME"), .commands = ON(COMPARE),
	 .heading = "This command",
	 .help = "provider that ratios refer to (default: verbs if usable, or else tcp)"},
	{"tune", RUN(tune), SWITCH, .commands = ON(BANDWIDTH),
	 .help = "search for the fastest -t, --batch, --inject, --signal-every and --window"},
	{"quick", RUN(quick), SWITCH, .commands = ON(SCAN),
	 .help = "measure a few rounds and the suspects, not all pairs"},
	{"all-devices", RUN(all_devices), SWITCH, .commands = ON(SCAN),
	 .help = "also scan the networks that are not part of the fast fabric"},
	{"background", RUN(background), SWITCH, .commands = ON(LOAD),
	 .help = "also compare latency under background load with idle latency"},
	{"steps", RUN(steps), COUNT(1, 100), .initial = "10", .commands = ON(LOAD),
	 .help = "rates to try up to saturation"},
	{"topology", INVOCATION(topology), POINTER("FILE"), .commands = ON(INFO) | ON(DOCTOR),
	 .help = "examine this hwloc XML file instead of this machine"},
	{"metric", INVOCATION(metric), POINTER("NAME"), .commands = ON(DIFF) | ON(REPORT),
	 .help = "figure to compare or follow, such as p99 (default: each case's headline figure)"},
	{"tolerance", INVOCATION(tolerance), PERCENT(0, 10000000), .initial = "5%",
	 .commands = ON(DIFF) | ON(REPORT),
	 .help = "largest change that does not count as a regression or a new level"},
	{"allow-different", INVOCATION(allow_different), SWITCH, .commands = ON(DIFF),
	 .help = "accept missing cases, and cases on another provider, memory or kind of path"},

	{"agents", RUN(agents), COUNT(2, FM_MAX_AGENTS), .commands = MEASURING, .heading = "Hosts",
	 .help = "agents to start on this machine"},
	{"hosts", INVOCATION(hosts), POINTER("LIST"), .commands = REACHING,
	 .help = "hosts that run fabmark serve, such as a,b,node[01-16] or @FILE"},
	{"switches", INVOCATION(switches), POINTER("FILE"), .commands = ON(SCAN) | STREAMS,
	 .help = "Slurm's topology.conf, which says which switch each host is on"},
	{"ssh", INVOCATION(ssh), SWITCH, .commands = REACHING,
	 .help = "start the agents on the hosts through ssh"},
	{"ssh-command", INVOCATION(ssh_command), POINTER("COMMAND"), .commands = REACHING,
	 .help = "like --ssh, but run this instead of ssh -T -o BatchMode=yes"},
	{"remote-program", INVOCATION(remote_program), POINTER("FILE"), .commands = REACHING,
	 .needs = NEED(SSH),
	 .help = "path of fabmark on the hosts, for --ssh (default: its path here)"},
	{"listen", INVOCATION(listen), POINTER("ADDRESS"), .commands = REACHING | ON(SERVE),
	 .needs = NEED(LISTENER),
	 .help = "address to accept control connections on (default: every interface)"},
	{"port", INVOCATION(port), COUNT(0, 65535), .initial = AS_TEXT(FM_DEFAULT_PORT),
	 .commands = REACHING | ON(SERVE), .needs = NEED(SERVERS),
	 .help = "TCP port of fabmark serve"},
	{"key-file", INVOCATION(key_file), POINTER("FILE"), .commands = REACHING | ON(SERVE),
	 .needs = NEED(SERVERS),
	 .help = "key shared by client and server (default: ~/.config/fabmark/key)"},

	{"json", INVOCATION(json), POINTER("FILE"), .commands = PLACING | ON(DIFF) | ON(REPORT),
	 .heading = "Output", .help = "write the result as JSON; - is standard output"},
	{"csv", INVOCATION(csv), POINTER("FILE"), .commands = MEASURING | ON(REPORT),
	 .help = "write one line per case; - is standard output"},
	{"json-lines", INVOCATION(json_lines), POINTER("FILE"), .commands = MEASURING,
	 .help = "write each interval as soon as it ends"},
	{"prometheus", INVOCATION(prometheus), POINTER("FILE"), .commands = MEASURING | ON(REPORT),
	 .help = "write metrics for node_exporter's textfile collector"},
	{"bad-hosts", INVOCATION(bad_hosts), POINTER("FILE"),
	 .commands = ON(SCAN) | ON(RUN) | ON(REPORT),
	 .help = "write a scan's bad hosts, one per line, for srun --exclude"},
	{"good-hosts", INVOCATION(good_hosts), POINTER("FILE"),
	 .commands = ON(SCAN) | ON(RUN) | ON(REPORT),
	 .help = "write the hosts that passed a scan, for mpirun --hostfile"},
	{"output", .letter = 'O', INVOCATION(output), POINTER("FILE"), .commands = ON(REPORT),
	 .help = "write one self-contained HTML page, or the main chart if FILE ends in .svg"},
	{"units", INVOCATION(units), CHOICE(fm_units_names),
	 .commands = MEASURING | ON(DIFF) | ON(REPORT),
	 .help = "show bandwidth in bits or in bytes per second, in tables, charts and progress"},
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the member is meant to be a pointer. */
	{"tag", INVOCATION(tags), POINTER("KEY=VALUE"), .read = fm_read_tag, .commands = MEASURING,
	 .help = "label the result, such as rack=a3; give it once per tag"},
	{"dry-run", INVOCATION(dry_run), SWITCH, .commands = SERIES | ON(SST) | ON(COLLECTIVE),
	 .help = "print each agent's plan and the expected time and memory, and run nothing"},
	{"quiet", INVOCATION(quiet), SWITCH, .commands = REACHING | ON(SERVE),
	 .help = "show no progress"},
	{.name = NULL},
};

const char *const fm_command_names[] = {
	"compare", "latency", "bandwidth", "info", "serve", "run", "scan", "sst", "load",
	"collective", "diff", "report", "doctor", "agent", NULL,
};

const struct fm_command_row fm_command_table[FM_COMMAND_COUNT] = {
	{"[HOST]", "Compare the usable providers on the same work", 0, 1, {"repeat", "7"}},
	{"[HOST]", "Measure the latency of a ping-pong", 0, 1, {"pattern", "pingpong"}},
	{"[HOST]", "Measure the bandwidth and message rate of a stream", 0, 1, {NULL}},
	{"", "Show providers, devices and limits, and which device would be chosen", 0, 0, {NULL}},
	{"", "Stay up and serve runs from other hosts", 0, 0, {NULL}},
	{"FILE", "Run an experiment file, or repeat a saved result's measurement", 1, 1, {NULL}},
	{"", "Measure all pairs of hosts, and name the bad host or link", 0, 0,
	 {"duration", "250ms", "warmup", "50ms"}},
	{"", "Measure the cost of replicated shared state", 0, 0, {"pattern", "sst"}},
	{"[HOST]", "Measure latency against offered load, up to saturation", 0, 1,
	 {"duration", "500ms", "warmup", "100ms", "size", "8"}},
	{"[HOST]", "Measure all-reduce and other collectives, and name the slowest link", 0, 1,
	 {"pattern", "collective", "duration", "500ms", "warmup", "100ms"}},
	{"OLD NEW", "Tell whether a result is worse than an earlier one", 2, 2, {NULL}},
	{"RESULT...", "Show saved results, and the trend of many, as tables, HTML or SVG", 1, SIZE_MAX, {NULL}},
	{"[HOST]", "Find out why the fabric is broken or slow", 0, 1,
	 {"duration", "300ms", "warmup", "100ms"}},
	{"", "Serve one run on standard input and output, for --ssh", 0, 0, {NULL}},
};
/* clang-format on */
