#include "fabmark/topology.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <hwloc.h>

#include "fabmark/memory_limits.h"
#include "fabmark/sysfs.h"
#include "topology/bridges.h"
#include "topology/cpu_kinds.h"
#include "topology/layout.h"
#include "topology/pci_tree.h"

struct fm_topology {
	hwloc_topology_t hwloc;
	hwloc_bitmap_t inherited;
	bool keeps_memory_policy; /* One that numactl or a launcher set is theirs, and stays. */
	int memory_node;	  /* The only node of such a policy, or FM_UNKNOWN. */
};

/*
 * These wake GPUs, call on X servers, load the names of all PCI devices or visit every CPU. The
 * "linux" component finds all that we use, the PCI tree included.
 */
static const char *const needless_components[] = {
	"cuda", "gl", "levelzero", "nvml", "opencl", "pci", "rsmi", "x86",
};

static int read_hwloc(hwloc_topology_t hwloc, const char *xml_path)
{
	for (size_t i = 0; i < FM_COUNT(needless_components); i++)
		hwloc_topology_set_components(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
					      needless_components[i]);
	/* A card may sit on a node that our cgroup leaves out. */
	hwloc_topology_set_flags(hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
	hwloc_topology_set_io_types_filter(hwloc, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
	if (xml_path && hwloc_topology_set_xml(hwloc, xml_path))
		return -1;
	return hwloc_topology_load(hwloc);
}

static int explain_load(const char *xml_path, struct fm_error *error)
{
	if (!xml_path)
		return fm_fail(error, FM_FAILED, "hwloc cannot read this machine's topology: %s",
			       strerror(errno));

	FILE *file = fopen(xml_path, "re");

	if (!file)
		return fm_fail(error, FM_BAD_INPUT, "%s: %s", xml_path, strerror(errno));
	fclose(file);
	return fm_fail(error, FM_BAD_INPUT,
		       "%s is not a topology that hwloc can read; make one with `lstopo FILE.xml`, "
		       "adding --export-xml-flags v2 if that lstopo is of hwloc 3",
		       xml_path);
}

/* hwloc has no name for some policies, such as that of `numactl --balancing`, and says EINVAL. */
static bool has_memory_policy(hwloc_topology_t hwloc, hwloc_bitmap_t nodes)
{
	hwloc_membind_policy_t policy;

	if (!hwloc_topology_is_thissystem(hwloc))
		return false;
	if (hwloc_get_membind(hwloc, nodes, &policy,
			      HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET))
		return errno == EINVAL;
	return policy != HWLOC_MEMBIND_FIRSTTOUCH && policy != HWLOC_MEMBIND_DEFAULT;
}

static void read_inheritance(struct fm_topology *topology)
{
	hwloc_topology_t hwloc = topology->hwloc;
	hwloc_bitmap_t nodes = hwloc_bitmap_alloc();

	topology->inherited = hwloc_bitmap_alloc();
	if (hwloc_get_cpubind(hwloc, topology->inherited, HWLOC_CPUBIND_THREAD))
		hwloc_bitmap_fill(topology->inherited);
	hwloc_bitmap_and(topology->inherited, topology->inherited,
			 hwloc_topology_get_allowed_cpuset(hwloc));
	hwloc_bitmap_and(topology->inherited, topology->inherited,
			 hwloc_topology_get_topology_cpuset(hwloc));
	hwloc_bitmap_clr_range(topology->inherited, FM_MAX_CPUS, -1);
	topology->keeps_memory_policy = has_memory_policy(hwloc, nodes);
	topology->memory_node =
		hwloc_bitmap_weight(nodes) == 1 ? hwloc_bitmap_first(nodes) : FM_UNKNOWN;
	hwloc_bitmap_free(nodes);
}

static void prepare_environment(const char *xml_path)
{
	/* With any of these, hwloc may describe another machine and only pretend to bind. */
	static const char *const stand_ins[] = {"HWLOC_XMLFILE", "HWLOC_SYNTHETIC", "HWLOC_FSROOT",
						"HWLOC_THISSYSTEM"};

	for (size_t i = 0; i < FM_COUNT(stand_ins); i++)
		unsetenv(stand_ins[i]);
	/* Even unused, these load X11, OpenCL and ICU: seconds, from a slow file system. */
	if (!xml_path)
		setenv("HWLOC_PLUGINS_BLACKLIST",
		       "hwloc_gl,hwloc_opencl,hwloc_pci,hwloc_xml_libxml", 0);
}

int fm_topology_load(const char *xml_path, struct fm_topology **topology, struct fm_error *error)
{
	hwloc_topology_t hwloc;

	prepare_environment(xml_path);
	if (hwloc_topology_init(&hwloc))
		return explain_load(NULL, error);
	if (read_hwloc(hwloc, xml_path)) {
		explain_load(xml_path, error);
		hwloc_topology_destroy(hwloc);
		return -1;
	}

	struct fm_topology *made = fm_alloc(1, sizeof(*made));

	made->hwloc = hwloc;
	read_inheritance(made);
	if (xml_path && hwloc_bitmap_iszero(made->inherited)) {
		fm_topology_free(made);
		return fm_fail(error, FM_BAD_INPUT,
			       "%s allows no CPU, so there is nothing to rank its devices from; "
			       "make a whole one with `lstopo FILE.xml`",
			       xml_path);
	}
	*topology = made;
	return 0;
}

void fm_topology_free(struct fm_topology *topology)
{
	if (!topology)
		return;
	hwloc_bitmap_free(topology->inherited);
	hwloc_topology_destroy(topology->hwloc);
	free(topology);
}

/*
 * The lowest of the nodes that share the object's CPUs: plain memory, where there is HBM too. What
 * is beside all CPUs has a node only if all CPUs have the same. Nodes without CPUs do not count.
 */
static int node_of(hwloc_topology_t hwloc, hwloc_obj_t object)
{
	hwloc_obj_t place = hwloc_get_non_io_ancestor_obj(hwloc, object);
	bool anywhere = hwloc_bitmap_isequal(place->cpuset, hwloc_get_root_obj(hwloc)->cpuset);
	unsigned lowest = HWLOC_UNKNOWN_INDEX;

	for (hwloc_obj_t node = NULL;
	     (node = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, node));) {
		if (!hwloc_bitmap_intersects(node->cpuset, place->cpuset))
			continue;
		if (anywhere && !hwloc_bitmap_isequal(node->cpuset, place->cpuset))
			return FM_UNKNOWN;
		lowest = FM_MIN(lowest, node->os_index);
	}
	if (lowest != HWLOC_UNKNOWN_INDEX)
		return (int)lowest;
	return hwloc_bitmap_iszero(place->nodeset) ? FM_UNKNOWN
						   : hwloc_bitmap_first(place->nodeset);
}

static hwloc_obj_t find_os_device(hwloc_topology_t hwloc, const char *name)
{
	hwloc_obj_t device = NULL;

	while ((device = hwloc_get_next_osdev(hwloc, device)))
		if (device->name && strcmp(device->name, name) == 0)
			break;
	return device;
}

/* hwloc leaves out VLANs and bonds, so follow them down to a card. */
static hwloc_obj_t find_interface(hwloc_topology_t hwloc, const char *interface)
{
	enum { MAX_LAYERS = 4 };
	char name[64];
	hwloc_obj_t device = find_os_device(hwloc, interface);

	if (!*interface || !hwloc_topology_is_thissystem(hwloc))
		return device;
	fm_copy(name, sizeof(name), interface);
	for (int layer = 0; !device && layer < MAX_LAYERS; layer++) {
		glob_t lower;

		if (fm_sysfs_find(&lower, "/sys/class/net/%s/lower_*", name) == 0)
			break;
		fm_copy(name, sizeof(name), strrchr(lower.gl_pathv[0], '/') + strlen("/lower_"));
		globfree(&lower);
		device = find_os_device(hwloc, name);
	}
	return device;
}

int fm_topology_device_node(const struct fm_topology *topology, const struct fm_device_id *device)
{
	hwloc_obj_t found = NULL;

	if (device->pci[0])
		found = hwloc_get_pcidev_by_busidstring(topology->hwloc, device->pci);
	if (!found)
		found = find_interface(topology->hwloc, device->name);
	if (!found)
		found = find_interface(topology->hwloc, device->interface);
	return found ? node_of(topology->hwloc, found) : FM_UNKNOWN;
}

static struct fm_card card_of(hwloc_topology_t hwloc, hwloc_obj_t device)
{
	struct fm_card card = {.node = node_of(hwloc, device)};

	fm_copy(card.device.name, sizeof(card.device.name), device->name);
	if (device->attr->osdev.type == HWLOC_OBJ_OSDEV_NETWORK)
		fm_copy(card.device.interface, sizeof(card.device.interface), device->name);
	if (device->parent->type == HWLOC_OBJ_PCI_DEVICE)
		fm_copy(card.device.pci, sizeof(card.device.pci),
			fm_pci_address_of(device->parent).text);
	return card;
}

struct fm_card *fm_topology_cards(const struct fm_topology *topology, size_t *count)
{
	hwloc_topology_t hwloc = topology->hwloc;
	struct fm_card *cards = fm_alloc(
		(size_t)hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_OS_DEVICE), sizeof(*cards));

	*count = 0;
	for (hwloc_obj_t device = NULL; (device = hwloc_get_next_osdev(hwloc, device));)
		if (device->attr->osdev.type == HWLOC_OBJ_OSDEV_NETWORK ||
		    device->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS)
			cards[(*count)++] = card_of(hwloc, device);
	return cards;
}

/* `place` is the CPU's own object, or the smallest around it where a file leaves that out. */
static json_t *describe_cpu(const struct fm_topology *topology, int number, hwloc_obj_t place)
{
	hwloc_obj_t core = place;

	while (core && core->type != HWLOC_OBJ_CORE)
		core = core->parent;
	return json_pack("[iiib]", number, core ? hwloc_bitmap_first(core->cpuset) : number,
			 FM_MAX(node_of(topology->hwloc, place), 0),
			 hwloc_bitmap_isset(topology->inherited, (unsigned)number));
}

/* [[number, core, node, inherited]], in an order that keeps neighbours together. */
static json_t *describe_cpus(const struct fm_topology *topology)
{
	hwloc_topology_t hwloc = topology->hwloc;
	hwloc_bitmap_t left = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(hwloc));
	hwloc_bitmap_t one = hwloc_bitmap_alloc();
	json_t *cpus = json_array();

	hwloc_bitmap_clr_range(left, FM_MAX_CPUS, -1);
	for (hwloc_obj_t cpu = NULL;
	     (cpu = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_PU, cpu));) {
		if (!hwloc_bitmap_isset(left, cpu->os_index))
			continue;
		json_array_append_new(cpus, describe_cpu(topology, (int)cpu->os_index, cpu));
		hwloc_bitmap_clr(left, cpu->os_index);
	}
	/* A file may have been trimmed to packages, nodes and devices, which still list CPUs. */
	for (int cpu = -1; (cpu = hwloc_bitmap_next(left, cpu)) >= 0;) {
		hwloc_bitmap_only(one, (unsigned)cpu);

		hwloc_obj_t place = hwloc_get_obj_covering_cpuset(hwloc, one);

		if (place)
			json_array_append_new(cpus, describe_cpu(topology, cpu, place));
	}
	hwloc_bitmap_free(one);
	hwloc_bitmap_free(left);
	return cpus;
}

/* As a list, such as "12-19". */
static json_t *describe_efficiency_cpus(hwloc_topology_t hwloc)
{
	hwloc_bitmap_t cpus = fm_efficiency_cpus(hwloc);
	char *list = NULL;

	hwloc_bitmap_and(cpus, cpus, hwloc_topology_get_topology_cpuset(hwloc));
	hwloc_bitmap_clr_range(cpus, FM_MAX_CPUS, -1);
	hwloc_bitmap_list_asprintf(&list, cpus);

	json_t *text = json_string(list ? list : "");

	free(list);
	hwloc_bitmap_free(cpus);
	return text;
}

/* `nodes`, and where there is a matrix over all of them, `distances` row by row. */
static void describe_nodes(hwloc_topology_t hwloc, json_t *description)
{
	json_t *nodes = json_array(), *values = json_array();
	struct hwloc_distances_s *matrix = NULL;
	unsigned wanted = 1;
	int total = hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_NUMANODE);

	hwloc_distances_get_by_type(hwloc, HWLOC_OBJ_NUMANODE, &wanted, &matrix,
				    HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
	bool whole = matrix && matrix->nbobjs == (unsigned)total;

	for (unsigned i = 0; i < (unsigned)total; i++) {
		hwloc_obj_t node = whole ? matrix->objs[i]
					 : hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, i);

		json_array_append_new(nodes, json_integer(node->os_index));
	}
	for (int i = 0; whole && i < total * total; i++)
		json_array_append_new(values, json_integer((json_int_t)FM_MIN(matrix->values[i],
									      FM_MAX_DISTANCE)));
	if (matrix)
		hwloc_distances_release(hwloc, matrix);
	json_object_set_new(description, "nodes", nodes);
	json_object_set_new(description, "distances", values);
}

/* Tells apart namespaces and mounts within one boot. */
static json_t *identify(const char *path)
{
	struct stat status = {0};

	stat(path, &status);
	return json_sprintf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

json_t *fm_topology_describe(const struct fm_topology *topology)
{
	struct fm_sysfs_line boot = fm_sysfs_read("/proc/sys/kernel/random/boot_id");
	struct fm_memory_limits memory = fm_memory_limits_read("");
	json_t *description =
		json_pack("{ss so so so so so}", "machine", boot.text, "memory",
			  FM_ENCODE(fm_memory_limits, &memory), "network",
			  identify("/proc/self/ns/net"), "processes", identify("/proc/self/ns/pid"),
			  "shm", identify("/dev/shm"), "cpus", describe_cpus(topology));

	FM_CLEAR(fm_memory_limits, &memory);
	json_object_set_new(description, "efficiency_cpus",
			    describe_efficiency_cpus(topology->hwloc));
	json_object_set_new(description, "bridges", fm_bridges_describe(topology->hwloc));
	json_object_set_new(description, "pci", fm_pci_tree_describe(topology, topology->hwloc));
	describe_nodes(topology->hwloc, description);
	if (topology->keeps_memory_policy)
		json_object_set_new(description, "memory_node",
				    json_integer(topology->memory_node));
	return description;
}

int fm_topology_bind_thread(const struct fm_topology *topology, int cpu, struct fm_error *error)
{
	hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(topology->hwloc, (unsigned)cpu);

	if (!unit)
		return fm_fail(error, FM_FAILED, "there is no CPU %d; check --cpus", cpu);
	if (hwloc_set_cpubind(topology->hwloc, unit->cpuset, HWLOC_CPUBIND_THREAD))
		return fm_fail(error, FM_FAILED,
			       "cannot bind to CPU %d: %s; check --cpus against the job's cgroup",
			       cpu, strerror(errno));
	return 0;
}

void fm_topology_prefer_node(const struct fm_topology *topology, int node)
{
	hwloc_obj_t memory = hwloc_get_numanode_obj_by_os_index(topology->hwloc, (unsigned)node);

	/* Without HWLOC_MEMBIND_STRICT this is a preference: a full node is no failure. */
	if (memory && !topology->keeps_memory_policy)
		hwloc_set_membind(topology->hwloc, memory->nodeset, HWLOC_MEMBIND_BIND,
				  HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
}

void fm_topology_unbind_thread(const struct fm_topology *topology)
{
	hwloc_set_cpubind(topology->hwloc, topology->inherited, HWLOC_CPUBIND_THREAD);
	if (!topology->keeps_memory_policy)
		hwloc_set_membind(
			topology->hwloc, hwloc_topology_get_topology_nodeset(topology->hwloc),
			HWLOC_MEMBIND_DEFAULT, HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
}
