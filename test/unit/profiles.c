#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fabmark/gpu.h"
#include "fabric/hints.h"
#include "fabric/inventory.h"
#include "fabric/objects.h"
#include "fabric/promises.h"
#include "fake_root.h"
#include "unit.h"

#define ACTIVE "4: ACTIVE"

static struct fm_offer offer_of(const char *provider, enum fm_endpoint_type endpoint,
				const char *device)
{
	struct fm_offer offer = {.endpoint = endpoint, .layered = strchr(provider, ';') != NULL};

	fm_copy(offer.provider, sizeof(offer.provider), provider);
	fm_copy(offer.device.name, sizeof(offer.device.name), device);
	return offer;
}

static void add_soft_roce(void)
{
	fm_fake_rdma_device("soft", "Ethernet", ACTIVE);
	fm_fake_file("/sys/class/infiniband/soft/parent", "eth3");
}

static struct fm_grant grant_of(const struct fm_offer *offer, const struct fi_info *info)
{
	struct fm_subject subject = {offer, FI_VERSION(1, 17), fm_fake_root()};

	return fm_grant_for(&subject, &(struct fm_needs){.selective = true}, info);
}

START_TEST(advice_guesses_at_no_cause)
{
	for (const struct fm_profile *const *each = fm_profiles; *each; each++) {
		struct fm_offer offer = offer_of((*each)->name, FM_ENDPOINT_RDM, "");

		ck_assert((*each)->layer || (*each)->absence);
		for (enum fm_stage stage = 0; stage < FM_STAGE_COUNT; stage++) {
			const char *advice = fm_query_advice(&offer, stage);

			ck_assert(stage >= FM_STAGE_CONNECT || strlen(advice) > 20);
			ck_assert_msg(!strstr(advice, "firewall") && !strstr(advice, "--timeout") &&
					      !strstr(advice, "ulimit -n"),
				      "%s", advice);
		}
	}
}
END_TEST

START_TEST(a_layer_advises_before_its_core)
{
	struct fm_offer offer = offer_of("verbs;ofi_rxm", FM_ENDPOINT_RDM, "");

	ck_assert_ptr_nonnull(
		strstr(fm_query_advice(&offer, FM_STAGE_ENDPOINT), "FI_UNIVERSE_SIZE"));
	ck_assert_ptr_nonnull(strstr(fm_query_advice(&offer, FM_STAGE_SILENCE), "GID"));
}
END_TEST

START_TEST(cxi_says_whether_it_has_a_virtual_network)
{
	struct fm_offer offer = offer_of("cxi", FM_ENDPOINT_RDM, "cxi0");

	unsetenv("SLINGSHOT_VNIS");
	ck_assert_ptr_nonnull(
		strstr(fm_query_advice(&offer, FM_STAGE_DOMAIN), "SLINGSHOT_VNIS is not set"));
	setenv("SLINGSHOT_VNIS", "1024", true);
	ck_assert_ptr_nonnull(
		strstr(fm_query_advice(&offer, FM_STAGE_DOMAIN), "SLINGSHOT_VNIS is set"));
}
END_TEST

START_TEST(verbs_atomics_are_refused_only_where_they_are_wrong)
{
	struct fm_offer native = offer_of("verbs", FM_ENDPOINT_MSG, "mlx5_0");
	struct fm_offer layered = offer_of("verbs;ofi_rxm", FM_ENDPOINT_RDM, "mlx5_0");
	struct fm_subject old = {&native, FI_VERSION(2, 1), ""};

	ck_assert_ptr_nonnull(fm_stack_fault(&old, FM_OP_FETCH_ADD));
	ck_assert_ptr_nonnull(fm_stack_fault(&old, FM_OP_COMPARE_SWAP));
	ck_assert_ptr_null(fm_stack_fault(&old, FM_OP_READ));
	ck_assert_ptr_null(fm_stack_fault(&(struct fm_subject){&native, FI_VERSION(2, 2), ""},
					  FM_OP_FETCH_ADD));
	ck_assert_ptr_null(fm_stack_fault(&(struct fm_subject){&layered, FI_VERSION(1, 17), ""},
					  FM_OP_FETCH_ADD));
}
END_TEST

START_TEST(rxd_atomics_are_refused_until_they_were_mended)
{
	struct fm_offer offer = offer_of("udp;ofi_rxd", FM_ENDPOINT_RDM, "lo");

	ck_assert_ptr_nonnull(fm_stack_fault(&(struct fm_subject){&offer, FI_VERSION(2, 4), ""},
					     FM_OP_FETCH_ADD));
	ck_assert_ptr_null(fm_stack_fault(&(struct fm_subject){&offer, FI_VERSION(2, 5), ""},
					  FM_OP_FETCH_ADD));
}

START_TEST(writes_with_data_are_used_only_as_far_as_they_exist)
{
	struct fm_offer opx = offer_of("opx", FM_ENDPOINT_RDM, "hfi1_0");
	struct fm_offer cxi = offer_of("cxi", FM_ENDPOINT_RDM, "cxi0");
	struct fm_subject subject = {&opx, FI_VERSION(2, 0), ""};
	struct fi_info *info = fm_info_copy(NULL);

	ck_assert_ptr_nonnull(fm_stack_fault(&subject, FM_OP_WRITE_DATA));
	subject.version = FI_VERSION(2, 6);
	ck_assert_ptr_null(fm_stack_fault(&subject, FM_OP_WRITE_DATA));
	info->ep_attr->max_msg_size = info->tx_attr->inject_size = 16;
	ck_assert_uint_eq(fm_grant_for(&subject, &(struct fm_needs){.ops = FM_OPS_WRITE}, info)
				  .inject.granted,
			  0);
	fi_freeinfo(info);

	subject.offer = &cxi;
	setenv("FI_CXI_ENABLE_WRITEDATA", "0", true);
	ck_assert_ptr_nonnull(fm_stack_fault(&subject, FM_OP_WRITE_DATA));
	setenv("FI_CXI_ENABLE_WRITEDATA", "Yes", true);
	ck_assert_ptr_null(fm_stack_fault(&subject, FM_OP_WRITE_DATA));
}

START_TEST(soft_roce_promises_less_than_a_card)
{
	struct fm_offer soft = offer_of("verbs", FM_ENDPOINT_MSG, "soft");
	struct fm_offer card = offer_of("verbs", FM_ENDPOINT_MSG, "mlx5_0");
	struct fi_info *info = fm_info_copy(NULL);

	add_soft_roce();
	fm_fake_rdma_device("mlx5_0", "Ethernet", ACTIVE);

	struct fm_grant emulated = grant_of(&soft, info), real = grant_of(&card, info);

	ck_assert_uint_eq(emulated.max_cq_size, 32767);
	ck_assert(!emulated.ordered_bytes && emulated.completes_on_arrival);
	ck_assert(real.max_cq_size == UINT64_MAX && real.ordered_bytes);
	fi_freeinfo(info);
}
END_TEST

START_TEST(a_completion_on_iwarp_is_no_proof_of_arrival)
{
	struct fm_offer offer = offer_of("verbs", FM_ENDPOINT_MSG, "irdma0");
	struct fi_info *info = fm_info_copy(NULL);

	fm_fake_rdma_device("irdma0", "Ethernet", ACTIVE);
	ck_assert(grant_of(&offer, info).completes_on_arrival);
	fm_fake_file("/sys/class/infiniband/irdma0/node_type", "4: RNIC");
	ck_assert(!grant_of(&offer, info).completes_on_arrival);
	fi_freeinfo(info);
}

START_TEST(an_unknown_provider_promises_nothing)
{
	struct fm_offer offer = offer_of("novel", FM_ENDPOINT_RDM, "card0");
	struct fi_info *info = fm_info_copy(NULL);
	struct fm_grant grant = grant_of(&offer, info);

	ck_assert(grant.tx.enforced && grant.rx.enforced && grant.cq_enforced);
	ck_assert(!grant.ordered_writes && !grant.ordered_bytes);
	ck_assert(!grant.ordered_completions && !grant.selective && !grant.completes_on_arrival);
	ck_assert(!grant.write_levels && !grant.send_levels);
	fi_freeinfo(info);
}
END_TEST

START_TEST(each_direction_has_its_own_prefix)
{
	struct fm_offer offer = offer_of("novel", FM_ENDPOINT_DGRAM, "card0");
	struct fi_info *info = fm_info_copy(NULL);

	info->mode = info->rx_attr->mode = FI_MSG_PREFIX;
	info->ep_attr->msg_prefix_size = 40;
	info->ep_attr->max_msg_size = 1024;

	struct fm_grant grant = grant_of(&offer, info);

	ck_assert(grant.tx_prefix == 0 && grant.rx_prefix == 40 && grant.max_message == 1024);
	info->tx_attr->mode = FI_MSG_PREFIX;
	grant = grant_of(&offer, info);
	ck_assert(grant.tx_prefix == 40 && grant.rx_prefix == 40 && grant.max_message == 984);
	fi_freeinfo(info);
}
END_TEST

START_TEST(usnic_is_never_given_a_size_without_segments)
{
	struct fi_info *hints = fm_hints_new("usnic", 0);

	hints->tx_attr->size = hints->rx_attr->size = 16;
	hints->rx_attr->iov_limit = 3;
	fm_profile_usnic.amend_hints(hints);
	ck_assert_uint_eq(hints->tx_attr->iov_limit, 1);
	ck_assert_uint_eq(hints->rx_attr->iov_limit, 3);
	fi_freeinfo(hints);
}
END_TEST

START_TEST(devices_are_traced_to_their_interfaces)
{
	struct fm_offer soft = offer_of("verbs", FM_ENDPOINT_DGRAM, "soft");
	struct fm_offer card = offer_of("verbs", FM_ENDPOINT_DGRAM, "mlx5_0");
	struct fm_offer usnic = offer_of("usnic", FM_ENDPOINT_DGRAM, "usnic_0");

	add_soft_roce();
	fm_fake_rdma_device("mlx5_0", "Ethernet", ACTIVE);
	fm_fake_file("/sys/class/infiniband/usnic_0/iface", "eth5");
	fm_profile_verbs.locate(fm_fake_root(), &soft);
	fm_profile_verbs.locate(fm_fake_root(), &card);
	fm_profile_usnic.locate(fm_fake_root(), &usnic);
	ck_assert_str_eq(soft.device.interface, "eth3");
	ck_assert_str_eq(card.device.interface, "eth7");
	ck_assert_str_eq(usnic.device.interface, "eth5");
}
END_TEST

static const char *prepared(const struct fm_profile *profile, const char *variable)
{
	unsetenv(variable);
	profile->prepare_process(fm_fake_root());
	return getenv(variable);
}

START_TEST(variables_follow_the_devices)
{
	ck_assert_ptr_null(prepared(&fm_profile_verbs, "FI_VERBS_DGRAM_USE_NAME_SERVER"));
	fm_fake_rdma_device("mlx5_0", "Ethernet", ACTIVE);
	ck_assert_pstr_eq(prepared(&fm_profile_verbs, "FI_VERBS_DGRAM_USE_NAME_SERVER"), "0");
	ck_assert_ptr_null(prepared(&fm_profile_rxm, "FI_UNIVERSE_SIZE"));
	add_soft_roce();
	ck_assert_pstr_eq(prepared(&fm_profile_rxm, "FI_UNIVERSE_SIZE"), "127");
}
END_TEST

START_TEST(psm3_uses_its_card_and_one_layout_of_tags)
{
	struct fi_info *hints = fm_hints_new("psm3", 0);

	setenv("PSM3_RDMA", "1", true);
	ck_assert_ptr_null(prepared(&fm_profile_psm3, "PSM3_DEVICES"));
	unsetenv("PSM3_RDMA");
	ck_assert_pstr_eq(prepared(&fm_profile_psm3, "PSM3_DEVICES"), "self,nic");
	ck_assert_pstr_eq(getenv("PSM3_NIC_LOOPBACK"), "1");
	fm_profile_psm3.amend_hints(hints);
	ck_assert_uint_eq(hints->domain_attr->cq_data_size, 4);
	fi_freeinfo(hints);
}

START_TEST(the_users_variables_are_kept)
{
	fm_fake_rdma_device("mlx5_0", "Ethernet", ACTIVE);
	setenv("FI_VERBS_DGRAM_USE_NAME_SERVER", "1", true);
	fm_profile_verbs.prepare_process(fm_fake_root());
	ck_assert_pstr_eq(getenv("FI_VERBS_DGRAM_USE_NAME_SERVER"), "1");
}
END_TEST

static void assert_absence(const char *provider, bool built, enum fm_absence_kind kind,
			   const char *words)
{
	struct fm_offers offers = {0};

	fm_offers_explain_absence(&offers, fm_fake_root(), provider, built);
	ck_assert_msg(offers.absent[0].kind == kind && strstr(offers.absent[0].reason, words), "%s",
		      offers.absent[0].reason);
}

START_TEST(an_absence_names_the_first_thing_to_mend)
{
	unsetenv("FI_PROVIDER");
	assert_absence("verbs", false, FM_ABSENCE_NO_DEVICE, "no RDMA device on this host");
	fm_fake_rdma_device("mlx5_0", "InfiniBand", "2: INIT");
	assert_absence("verbs", false, FM_ABSENCE_UNUSABLE, "no port");
	fm_fake_rdma_device("mlx5_0", "InfiniBand", ACTIVE);
	assert_absence("verbs", true, FM_ABSENCE_UNUSABLE, "/dev/infiniband");
	fm_fake_file("/dev/infiniband/uverbs0", "");
	assert_absence("verbs", false, FM_ABSENCE_UNUSABLE, "not in this build");
	assert_absence("verbs", true, FM_ABSENCE_UNUSABLE, "ibv_devinfo");
	assert_absence("shm", true, FM_ABSENCE_UNUSABLE, "/dev/shm has 0 MiB");
	assert_absence("psm3", false, FM_ABSENCE_NOT_BUILT, "not in this build");
	setenv("FI_PROVIDER", "tcp", true);
	assert_absence("verbs", true, FM_ABSENCE_HIDDEN, "FI_PROVIDER=tcp");
}
END_TEST

START_TEST(efa_and_usnic_devices_are_not_missed_by_verbs)
{
	unsetenv("FI_PROVIDER");
	fm_fake_file("/dev/infiniband/uverbs0", "");
	fm_fake_rdma_device("rdmap0s6", "Unknown", ACTIVE);
	fm_fake_file("/sys/class/infiniband/rdmap0s6/device/vendor", "0x1d0f");
	fm_fake_rdma_device("vic0", "Ethernet", ACTIVE);
	fm_fake_file("/sys/class/infiniband/vic0/node_type", "6: usNIC UDP");
	assert_absence("verbs", true, FM_ABSENCE_NO_DEVICE, "need other providers");
	fm_fake_rdma_device("mlx5_0", "Ethernet", ACTIVE);
	assert_absence("verbs", true, FM_ABSENCE_UNUSABLE, "ibv_devinfo");
}

START_TEST(omni_path_needs_only_one_of_its_providers)
{
	struct fm_offer psm2 = offer_of("psm2", FM_ENDPOINT_RDM, "hfi1_0");
	struct fm_offers offers = {.items = &psm2, .count = 1};

	unsetenv("FI_PROVIDER");
	fm_fake_rdma_device("hfi1_0", "InfiniBand", ACTIVE);
	assert_absence("opx", false, FM_ABSENCE_UNUSABLE, "its hardware is here");
	fm_offers_explain_absence(&offers, fm_fake_root(), "opx", false);
	ck_assert_int_eq(offers.absent[0].kind, FM_ABSENCE_NOT_BUILT);
}

START_TEST(psm2_ranks_as_hardware_and_keeps_one_layout_of_tags)
{
	const struct fm_profile *psm2 = fm_layers_of("psm2").core;
	struct fi_info *hints = fm_hints_new("psm2", 0);

	ck_assert(fm_profile_opx.preference < psm2->preference &&
		  psm2->preference < fm_profile_verbs.preference);
	psm2->amend_hints(hints);
	ck_assert_uint_eq(hints->domain_attr->cq_data_size, 4);
	fi_freeinfo(hints);
	ck_assert_ptr_null(prepared(psm2, "PSM2_DEVICES"));
	fm_fake_rdma_device("hfi1_0", "InfiniBand", ACTIVE);
	ck_assert_pstr_eq(prepared(psm2, "PSM2_DEVICES"), "self,hfi");
}

START_TEST(the_provider_filter_reads_as_libfabric_reads_it)
{
	ck_assert(!fm_provider_hidden(NULL, "tcp") && !fm_provider_hidden("", "tcp"));
	ck_assert(!fm_provider_hidden("shm,TCP", "tcp") &&
		  !fm_provider_hidden("tcp;ofi_rxm", "tcp"));
	ck_assert(fm_provider_hidden("psm2", "psm") && fm_provider_hidden("^shm,tcp", "tcp"));
	ck_assert(!fm_provider_hidden("^shm", "tcp"));
}
END_TEST

START_TEST(only_the_killed_process_loses_its_files)
{
	char *own = fm_format("/dev/shm/%d:0:0", getpid());
	char *other = fm_format("/dev/shm/%d0000000:0:0", getpid());

	close(open(own, O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
	close(open(other, O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
	ck_assert_int_eq(access(own, F_OK), 0);
	fm_fabric_clean_up_after(getpid());
	ck_assert_int_eq(unlink(other), 0);
	ck_assert_int_ne(unlink(own), 0);
	free(own);
	free(other);
}
END_TEST

START_TEST(gpu_data_is_direct_only_where_the_provider_does_not_copy_it)
{
	const struct fm_gpu gpu = {.gpudirect = true};
	const struct {
		const char *provider;
		enum fm_op op;
		size_t size;
		enum fm_gpu_transfer said, expected;
	} cases[] = {
		{"verbs", FM_OP_SEND, 8, FM_GPU_UNKNOWN, FM_GPU_DIRECT},
		{"verbs;ofi_rxm", FM_OP_WRITE, 8, FM_GPU_UNKNOWN, FM_GPU_DIRECT},
		{"verbs;ofi_rxm", FM_OP_TAGGED, 128 << 10, FM_GPU_UNKNOWN, FM_GPU_COPIED},
		{"verbs;ofi_rxm", FM_OP_SEND, (128 << 10) + 1, FM_GPU_UNKNOWN, FM_GPU_DIRECT},
		{"verbs;ofi_rxm", FM_OP_FETCH_ADD, 8, FM_GPU_UNKNOWN, FM_GPU_COPIED},
		{"verbs;ofi_rxd", FM_OP_WRITE, 8, FM_GPU_UNKNOWN, FM_GPU_UNKNOWN},
		{"shm", FM_OP_WRITE, 1 << 20, FM_GPU_UNKNOWN, FM_GPU_COPIED},
		{"efa", FM_OP_WRITE, 1 << 20, FM_GPU_DIRECT, FM_GPU_DIRECT},
		{"efa", FM_OP_SEND, 8, FM_GPU_DIRECT, FM_GPU_UNKNOWN},
		{"efa", FM_OP_WRITE, 1 << 20, FM_GPU_COPIED, FM_GPU_COPIED},
		{"cxi", FM_OP_WRITE, 1 << 20, FM_GPU_UNKNOWN, FM_GPU_UNKNOWN},
	};

	for (size_t i = 0; i < FM_COUNT(cases); i++) {
		const struct fm_domain domain = {
			.offer = offer_of(cases[i].provider, FM_ENDPOINT_RDM, ""),
			.peer_access = cases[i].said};

		ck_assert_msg(fm_domain_gpu_transfer(&domain, &gpu, cases[i].op, cases[i].size) ==
				      cases[i].expected,
			      "case %zu", i);
	}
}
END_TEST

START_TEST(a_registration_on_verbs_outweighs_what_the_driver_says)
{
	const struct fm_gpu gpu = {.gpudirect = false};
	const struct fm_domain verbs = {.offer = offer_of("verbs", FM_ENDPOINT_MSG, "")};
	const struct fm_domain other = {.offer = offer_of("cxi", FM_ENDPOINT_RDM, ""),
					.peer_access = FM_GPU_DIRECT};

	ck_assert_int_eq(fm_domain_gpu_transfer(&verbs, &gpu, FM_OP_WRITE, 8), FM_GPU_DIRECT);
	ck_assert_int_eq(fm_domain_gpu_transfer(&other, &gpu, FM_OP_WRITE, 8), FM_GPU_COPIED);
}
END_TEST

/* From API version 1.20, the source's address follows err_data_size. */
static ssize_t read_later_error(struct fid_cq *queue, struct fi_cq_err_entry *entry, uint64_t flags)
{
	size_t source = offsetof(struct fi_cq_err_entry, err_data_size) + sizeof(size_t);

	(void)queue;
	(void)flags;
	entry->err = FI_ETRUNC;
	memset((char *)entry + source, 0xff, sizeof(fi_addr_t));
	return 1;
}

/* It is the address sanitizer that sees an overrun. */
START_TEST(an_error_entry_of_a_later_api_version_has_room)
{
	struct fi_ops_cq calls = {.readerr = read_later_error};
	struct fm_cq cq = {.queue = &(struct fid_cq){.ops = &calls}};
	struct fm_cq_fault fault;

	ck_assert(fm_cq_take_fault(&cq, &fault));
	ck_assert_str_eq(fault.cause, fi_strerror(FI_ETRUNC));
}
END_TEST

FM_SUITE(profiles)
{
	tcase_add_test(tests, a_registration_on_verbs_outweighs_what_the_driver_says);
	tcase_add_test(tests, an_error_entry_of_a_later_api_version_has_room);
	tcase_add_test(tests, gpu_data_is_direct_only_where_the_provider_does_not_copy_it);
	tcase_add_test(tests, advice_guesses_at_no_cause);
	tcase_add_test(tests, a_layer_advises_before_its_core);
	tcase_add_test(tests, cxi_says_whether_it_has_a_virtual_network);
	tcase_add_test(tests, verbs_atomics_are_refused_only_where_they_are_wrong);
	tcase_add_test(tests, rxd_atomics_are_refused_until_they_were_mended);
	tcase_add_test(tests, writes_with_data_are_used_only_as_far_as_they_exist);
	tcase_add_test(tests, soft_roce_promises_less_than_a_card);
	tcase_add_test(tests, a_completion_on_iwarp_is_no_proof_of_arrival);
	tcase_add_test(tests, an_unknown_provider_promises_nothing);
	tcase_add_test(tests, each_direction_has_its_own_prefix);
	tcase_add_test(tests, usnic_is_never_given_a_size_without_segments);
	tcase_add_test(tests, devices_are_traced_to_their_interfaces);
	tcase_add_test(tests, variables_follow_the_devices);
	tcase_add_test(tests, psm3_uses_its_card_and_one_layout_of_tags);
	tcase_add_test(tests, the_users_variables_are_kept);
	tcase_add_test(tests, an_absence_names_the_first_thing_to_mend);
	tcase_add_test(tests, efa_and_usnic_devices_are_not_missed_by_verbs);
	tcase_add_test(tests, omni_path_needs_only_one_of_its_providers);
	tcase_add_test(tests, psm2_ranks_as_hardware_and_keeps_one_layout_of_tags);
	tcase_add_test(tests, the_provider_filter_reads_as_libfabric_reads_it);
	tcase_add_test(tests, only_the_killed_process_loses_its_files);
}
