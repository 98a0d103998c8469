/* From facts to a cause. Each test changes a few facts of one stall that shows no cause. */
#include "fabmark/diagnosis.h"

#include <stdlib.h>
#include <string.h>

#include "fabmark/clock.h"
#include "json_path.h"
#include "unit.h"

#define END(name, control, data) \
	"{'name':'" name "', 'control_address':'" control "', 'data_address':'" data "'," \
	" 'device':'eth1', 'interface':'eth1', 'mtu':9000, 'endpoints':6," \
	" 'probe':{'tcp':'passed', 'udp':'passed', 'mtu':9000, 'largest_packet':9000}," \
	" 'resources':{'open_files':{'limit':1024, 'used':20}," \
	"  'processes':{'limit':4096, 'exhausted':false}," \
	"  'locked_bytes':{'limit':null, 'used':0, 'exempt':false}," \
	"  'address_space_bytes':{'limit':null, 'used':1e8}," \
	"  'shared_memory_bytes':{'size':4e9, 'free':4e9, 'least':33554432," \
	"   'per_endpoint':16777216}, 'load':{'runnable':3, 'cpus':2}}}"

static const char stall[] =
	"{'during':'measure', 'stalled':true, 'paired':true, 'medium':'ip', 'protocol':'tcp',"
	" 'ports':'open PORTS', 'provider_advice':'try HINT', 'timeout_ns':1e10,"
	" 'bytes_in_flight':4194304, 'moving_bytes_per_second':0,"
	" 'ends':[" END("near", "10.0.0.1", "10.1.0.1") "," END("far", "10.0.0.2", "10.1.0.2") "]}";

static json_t *parse(const char *text)
{
	char *copy = fm_format("%s", text);

	for (char *at = copy; (at = strchr(at, '\''));)
		*at = '"';

	json_t *json = json_loads(copy, JSON_DECODE_ANY, NULL);

	ck_assert_msg(json, "not JSON: %s", copy);
	free(copy);
	return json;
}

/* "ends.1.mtu=1500" */
static void change(json_t *facts, const char *assignment)
{
	char *path = fm_format("%.*s", (int)strcspn(assignment, "="), assignment);
	char *dot = strrchr(path, '.');

	if (dot)
		*dot = '\0';
	ck_assert_int_eq(json_object_set_new(dot ? (json_t *)fm_at(facts, path) : facts,
					     dot ? dot + 1 : path,
					     parse(strchr(assignment, '=') + 1)),
			 0);
	free(path);
}

#define NO_MEMORY "registering failed: Cannot allocate memory"
#define BUS_ERROR "its worker was ended by signal 7 (Bus error)"
#define RDMA "medium='rdma'", "protocol=null"
#define SHM "medium='memory'", "protocol=null", "stalled=false"
#define SILENT "{'tcp':'unanswered', 'udp':'unanswered'}"

static const struct example {
	const char *changes[7];
	const char *error;
	const char *cause;
	const char *says; /* "" if it must say nothing. */
} examples[] = {
	{{NULL},
	 "",
	 NULL,
	 "the cause is not known; data went between 10.1.0.1 (eth1) and 10.1.0.2 (eth1), while "
	 "control used 10.0.0.1 and 10.0.0.2; plain packets of full size pass both ways; the MTU "
	 "is 9000 on eth1 of near and 9000 on eth1 of far; try HINT"},
	{{"ends.0.resources=null", "ends.1.resources=null", "ends.0.probe=null"},
	 "",
	 NULL,
	 "not known"},
	{{"ends=[]"}, "", NULL, "not known"},
	{{"stalled=false"}, "verification failed", NULL, ""},
	{{"stalled=false", "during='connect'"}, "Connection refused", NULL, "data went between"},
	{{"stalled=false", "during='connect'", "lost=true"}, "killed", NULL, ""},

	{{"ends.1.resources.open_files={'limit':64, 'used':64}", "ends.0.probe=" SILENT},
	 "",
	 "open-files",
	 "far ran out of open files, with 64 of its limit of 64"},
	{{"stalled=false"}, "fi_endpoint: Too many open files", "open-files", "near ran out"},
	{{"ends.1.resources.open_files={'limit':64, 'used':20}"}, "", NULL, "not known"},
	{{"ends.1.resources.processes.exhausted=true"}, "", "processes", "may have 4096"},
	{{"ends.1.resources.processes={'exhausted':true}"}, "", "processes", "is unlimited"},
	{{"ends.0.resources.address_space_bytes.limit=268435456"},
	 NO_MEMORY,
	 "address-space",
	 "near may map only 256 MiB"},

	{{RDMA, "ends.0.resources.locked_bytes.limit=2097152"},
	 NO_MEMORY,
	 "locked-memory",
	 "near may lock only 2"},
	{{RDMA, "ends.1.resources.locked_bytes={'limit':2097152, 'used':2093056}"},
	 "",
	 "locked-memory",
	 "far may lock"},
	{{RDMA, "ends.1.resources.locked_bytes.limit=2097152"}, NO_MEMORY, NULL, "far may lock"},
	{{RDMA, "stalled=false", "ends.0.resources.locked_bytes={'limit':2097152, 'exempt':true}"},
	 NO_MEMORY,
	 NULL,
	 ""},
	{{"stalled=false", "ends.0.resources.locked_bytes.limit=2097152"}, NO_MEMORY, NULL, ""},

	{{SHM, "during='open'", "ends.0.resources.shared_memory_bytes.free=20971520"},
	 "no longer offers",
	 "shared-memory",
	 "/dev/shm on near has 20"},
	{{SHM, "ends.0.resources.shared_memory_bytes.free=67108864"},
	 BUS_ERROR,
	 "shared-memory",
	 "this case's 12"},
	{{SHM}, BUS_ERROR, NULL, ""},
	{{SHM, "ends.0.resources.shared_memory_bytes.free=0"}, "signal 9 (Killed)", NULL, ""},
	{{"during='open'", "stalled=false", "ends.0.resources.shared_memory_bytes.free=0"},
	 "fi_domain failed",
	 NULL,
	 ""},

	{{"ends.1.probe.largest_packet=1500"},
	 "",
	 "path-mtu",
	 "from 10.1.0.2 to 10.1.0.1 is 1500 bytes, but the MTU is 9000 on eth1 of far and 9000"},
	{{"ends.0.probe.largest_packet=1504", "ends.1.mtu=1500"}, "", "mtu-mismatch", "same MTU"},
	{{"ends.0.probe.largest_packet=null"}, "", NULL, "not known"},
	{{"ends.0.probe.largest_packet=1500", "ends.0.probe.mtu=1500"}, "", NULL, "not known"},
	{{RDMA, "ends.0.probe.largest_packet=1500", "ends.0.probe.mtu=1500"},
	 "",
	 "path-mtu",
	 "1500 bytes"},
	{{RDMA, "ends.0.probe.largest_packet=8000"}, "", NULL, "not known"},
	{{RDMA, "ends.0.probe=null", "ends.1.probe=null", "ends.1.mtu=1500"},
	 "",
	 "mtu-mismatch",
	 "1500 on eth1 of far and 9000"},
	{{"ends.1.mtu=1500"}, "", NULL, "not known"},

	{{"ends.0.probe.tcp='unanswered'"},
	 "",
	 "firewall",
	 "TCP to 10.1.0.2 gets no answer, though UDP passes, so a firewall is in the way; open"},
	{{"ends.0.probe={'tcp':'rejected', 'udp':'rejected', 'error':'Connection refused'}"},
	 "",
	 "firewall",
	 "rejected (Connection refused), though probes from the other end"},
	{{"ends.0.probe=" SILENT, "ends.1.probe=" SILENT, "ends.0.control_address='10.1.0.1'",
	  "ends.1.control_address='10.1.0.2'"},
	 "",
	 "firewall",
	 "control works on these addresses"},
	{{"ends.0.probe=" SILENT, "ends.1.probe=" SILENT}, "", "no-path", "control used 10.0.0.1"},
	{{"ends.0.probe.udp='unanswered'"}, "", NULL, "not known"},
	{{RDMA, "ends.0.probe.udp='unanswered'"}, "", NULL, "UDP to 10.1.0.2 gets no answer"},
	{{"ends.0.probe={'tcp':'unresolved', 'udp':'unresolved'}"},
	 "",
	 "no-neighbour",
	 "answer ARP"},
	{{"ends.0.probe=" SILENT, "ends.1.probe={'tcp':'unanswered', 'udp':'queued'}"},
	 "",
	 "slow-link",
	 "queue of eth1 on far"},
	{{"ends.0.probe=" SILENT, "ends.1.probe={'tcp':'unrouted', 'udp':'unrouted'}"},
	 "",
	 "no-route",
	 "far has no route to 10.1.0.1"},

	{{"moving_bytes_per_second=125000"}, "", "slow-link", "carrying 1.00 Mb/s"},
	{{"moving_bytes_per_second=125000", "ends.0.probe=" SILENT}, "", "slow-link", "carrying"},
	{{"moving_bytes_per_second=1e9"}, "", NULL, "not known"},
	{{"moving_bytes_per_second=900"}, "", NULL, "not known"},
	{{"moving_bytes_per_second=125000", "ends.0.probe.largest_packet=1500"},
	 "",
	 "path-mtu",
	 "MTU"},
	{{"ends.1.resources.load.runnable=200"}, "", "overload", "far has 200 threads"},
	{{"ends.1.resources.load.runnable=200"}, "", "overload", "data went between"},
};

static bool is_cause(const struct fm_diagnosis *diagnosis, const char *cause)
{
	return diagnosis->cause && cause ? strcmp(diagnosis->cause, cause) == 0
					 : diagnosis->cause == cause;
}

START_TEST(the_facts_give_the_cause)
{
	const struct example *example = &examples[_i];
	json_t *facts = parse(stall);

	for (const char *const *each = example->changes; *each; each++)
		change(facts, *each);

	struct fm_failure_facts read;

	FM_READ(fm_failure_facts, &read, facts);

	struct fm_diagnosis found = fm_diagnose(&read, example->error);

	ck_assert_msg(is_cause(&found, example->cause) && strstr(found.text, example->says) &&
			      (*example->says || !found.text[0]),
		      "%s: %s", found.cause ? found.cause : "no cause", found.text);
	ck_assert_int_eq(strstr(found.text, "firewall") != NULL, is_cause(&found, "firewall"));
	ck_assert_int_eq(strstr(found.text, "--timeout") != NULL,
			 is_cause(&found, "slow-link") || is_cause(&found, "overload"));
	FM_CLEAR(fm_failure_facts, &read);
	json_decref(facts);
}
END_TEST

static void ignore_beat(void *argument)
{
	(void)argument;
}

static struct fm_probe_result probe_loopback(struct fm_responder_ports ports, bool prefer_tcp)
{
	struct fm_probe_result reach;

	fm_reach_probe(&(struct fm_reach_spec){.from = "127.0.0.1",
					       .to = "127.0.0.1",
					       .ports = ports,
					       .prefer_tcp = prefer_tcp,
					       .patience_ns = 2 * FM_SECOND,
					       .beat = ignore_beat},
		       &reach);
	return reach;
}

START_TEST(a_probe_tells_an_open_port_from_a_closed_one)
{
	struct fm_responder *responder = fm_responder_open("127.0.0.1");

	ck_assert_ptr_nonnull(responder);

	struct fm_responder_ports ports = fm_responder_ports(responder);
	struct fm_probe_result open = probe_loopback(ports, _i);

	fm_responder_close(responder);

	struct fm_probe_result closed = probe_loopback(ports, _i);

	ck_assert(open.tcp == FM_PROBE_PASSED && open.udp == FM_PROBE_PASSED);
	ck_assert(open.mtu > 0 && open.largest_packet == open.mtu);
	ck_assert(closed.tcp == FM_PROBE_REJECTED && closed.udp == FM_PROBE_REJECTED);
	ck_assert_int_eq(closed.largest_packet, FM_NO_COUNT);
	FM_CLEAR(fm_probe_result, &closed);
	FM_CLEAR(fm_probe_result, &open);
}
END_TEST

FM_SUITE(diagnosis)
{
	tcase_add_loop_test(tests, the_facts_give_the_cause, 0, FM_COUNT(examples));
	tcase_add_loop_test(tests, a_probe_tells_an_open_port_from_a_closed_one, 0, 2);
}
