/* Negotiation with the real library, on loopback. */
#include "fabric/query.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/inventory.h"
#include "fake_root.h"
#include "unit.h"

static struct fm_offer offer_of(const char *stack, enum fm_endpoint_type endpoint)
{
	struct fm_offers offers = {0};
	struct fm_offer found = {0};

	fm_inventory_take(stack, &offers);
	for (const struct fm_offer *each = offers.items; each < offers.items + offers.count; each++)
		if (strcmp(each->provider, stack) == 0 && each->endpoint == endpoint &&
		    (!each->address[0] || strcmp(each->address, "127.0.0.1") == 0))
			found = *each;
	free(offers.items);
	ck_assert_msg(found.provider[0], "%s is not offered", stack);
	return found;
}

static struct fi_info *info_for(const char *stack, enum fm_endpoint_type endpoint,
				struct fm_needs needs, struct fm_grant *grant)
{
	struct fm_offer offer = offer_of(stack, endpoint);
	struct fi_info *info = NULL;
	struct fm_error error;

	ck_assert_msg(fm_query(&offer, &needs, &info, grant, &error) == 0, "%s", error.text);
	ck_assert_str_eq(info->fabric_attr->prov_name, stack);
	return info;
}

static struct fm_grant granted(const char *stack, enum fm_endpoint_type endpoint,
			       struct fm_needs needs)
{
	struct fm_grant grant;
	struct fi_info *info = info_for(stack, endpoint, needs, &grant);

	ck_assert_uint_eq(info->tx_attr->size, grant.tx.granted);
	ck_assert_uint_eq(info->rx_attr->size, grant.rx.granted);
	fi_freeinfo(info);
	return grant;
}

START_TEST(a_size_follows_one_rule)
{
	/* tcp's transmit queue has a default of 256 and a maximum of 1024. */
	static const struct {
		struct fm_size_need need;
		uint64_t granted;
	} cases[] = {
		{{0, 0}, 256},	   {{0, 64}, 256},    {{0, 300}, 300},
		{{0, 5000}, 1024}, {{1, 0}, 1},	      {{16, 900}, 16},
		{{1024, 0}, 1024}, {{1025, 0}, 1024}, {{UINT64_MAX, 0}, 1024},
	};

	for (size_t i = 0; i < FM_COUNT(cases); i++) {
		struct fm_grant grant =
			granted("tcp", FM_ENDPOINT_MSG, (struct fm_needs){.tx = cases[i].need});

		ck_assert_uint_eq(grant.tx.granted, cases[i].granted);
		ck_assert_uint_eq(grant.tx.requested, cases[i].need.requested);
		ck_assert(!grant.tx.enforced);
	}
}
END_TEST

START_TEST(a_maximum_that_is_no_power_of_two_is_found)
{
	setenv("FI_TCP_TX_SIZE", "300", true);
	ck_assert_uint_eq(granted("tcp", FM_ENDPOINT_MSG, (struct fm_needs){0}).tx.granted, 300);
	ck_assert_uint_eq(granted("tcp", FM_ENDPOINT_MSG, (struct fm_needs){.tx.requested = 99999})
				  .tx.granted,
			  1024);
}
END_TEST

START_TEST(all_four_sizes_are_negotiated_together)
{
	struct fm_needs needs = {.tx = {.requested = 99999},
				 .rx = {.requested = 8},
				 .iov = {.requested = 100},
				 .inject = {.requested = 1000}};
	struct fm_grant grant = granted("tcp;ofi_rxm", FM_ENDPOINT_RDM, needs);

	ck_assert(grant.tx.granted == 16384 && grant.tx.enforced && grant.rx.granted == 8);
	ck_assert(grant.iov.granted == 4 && grant.inject.granted == 1000);
	needs.iov.requested = 2;
	grant = granted("sockets", FM_ENDPOINT_RDM, needs);
	ck_assert(grant.tx.granted == 256 && !grant.tx.enforced && !grant.rx.enforced);
	ck_assert(grant.iov.granted == 2 && grant.inject.granted == 255);
}
END_TEST

START_TEST(rxd_injects_no_more_than_a_packet)
{
	struct fm_needs needs = {.inject = {.requested = 4000}};

	ck_assert_uint_lt(granted("udp;ofi_rxd", FM_ENDPOINT_RDM, needs).inject.granted,
			  granted("udp", FM_ENDPOINT_DGRAM, needs).max_message);
}
END_TEST

START_TEST(the_info_is_bound_to_the_offer_and_asks_for_little)
{
	struct fm_grant grant;
	struct fi_info *info = info_for("sockets", FM_ENDPOINT_RDM, (struct fm_needs){0}, &grant);
	const struct sockaddr_in *source = info->src_addr;

	ck_assert(source->sin_addr.s_addr == htonl(INADDR_LOOPBACK) && source->sin_port == 0);
	ck_assert_int_eq(info->domain_attr->data_progress, FI_PROGRESS_MANUAL);
	ck_assert_int_eq(info->domain_attr->threading, FI_THREAD_DOMAIN);
	ck_assert_int_ne(info->domain_attr->av_type, FI_AV_UNSPEC);
	fi_freeinfo(info);
	info = info_for("tcp;ofi_rxm", FM_ENDPOINT_RDM, (struct fm_needs){0}, &grant);
	ck_assert(!(info->caps & (FI_ATOMIC | FI_RMA | FI_TAGGED)));
	fi_freeinfo(info);
}
END_TEST

START_TEST(optional_features_reach_the_info)
{
	struct fm_needs needs = {
		.wait = FM_WAIT_EVENT, .many_threads = true, .contexts = 3, .multi_recv = true};
	struct fm_grant grant;
	struct fi_info *info = info_for("sockets", FM_ENDPOINT_RDM, needs, &grant);

	ck_assert_int_eq(info->domain_attr->data_progress, FI_PROGRESS_AUTO);
	ck_assert_int_eq(info->domain_attr->threading, FI_THREAD_SAFE);
	ck_assert(info->ep_attr->rx_ctx_cnt == 3 && (info->caps & FI_NAMED_RX_CTX) &&
		  (info->caps & FI_MULTI_RECV));
	ck_assert(!grant.ordered_bytes);
	fi_freeinfo(info);
	info = info_for("tcp", FM_ENDPOINT_MSG,
			(struct fm_needs){.shared_rx = true, .traffic_class = "bulk-data"}, &grant);
	ck_assert(info->ep_attr->rx_ctx_cnt == FI_SHARED_CONTEXT &&
		  info->tx_attr->tclass == FI_TC_BULK_DATA);
	fi_freeinfo(info);
}
END_TEST

START_TEST(promises_depend_on_the_needs)
{
	struct fm_needs writes = {.ops = FM_OPS_WRITE, .selective = true};

	ck_assert(granted("tcp", FM_ENDPOINT_MSG, writes).ordered_completions);
	ck_assert(!granted("tcp", FM_ENDPOINT_MSG, (struct fm_needs){.ops = FM_OP_BIT(FM_OP_READ)})
			   .ordered_completions);
	ck_assert(
		!granted("udp", FM_ENDPOINT_DGRAM, (struct fm_needs){.selective = true}).selective);

	struct fm_grant layered = granted("tcp;ofi_rxm", FM_ENDPOINT_RDM, writes);

	ck_assert(layered.selective && layered.write_levels && !layered.send_levels &&
		  !layered.completes_on_arrival);
	ck_assert(layered.registers_memory);

	struct fm_grant sends = granted("sockets", FM_ENDPOINT_RDM, (struct fm_needs){0});

	ck_assert(!sends.registers_memory);
	ck_assert(!granted("shm", FM_ENDPOINT_RDM, writes).ordered_writes);
	writes.ordered_writes = true;
	ck_assert(granted("shm", FM_ENDPOINT_RDM, writes).ordered_writes);
}
END_TEST

START_TEST(a_refusal_names_the_need_and_a_way_out)
{
	static const struct {
		const char *stack;
		enum fm_endpoint_type endpoint;
		struct fm_needs needs;
		const char *need, *way_out;
	} cases[] = {
		{"tcp", FM_ENDPOINT_MSG, {.ops = FM_OPS_ATOMIC}, "no fetch-add", "-p tcp+rxm"},
		{"udp", FM_ENDPOINT_DGRAM, {.ops = FM_OPS_WRITE}, "no write", "-p udp+rxd"},
		{"udp", FM_ENDPOINT_DGRAM, {.ops = FM_OPS_UNTAGGED}, "no send-data", "-p udp+rxd"},
		{"udp", FM_ENDPOINT_DGRAM, {.multi_recv = true}, "--multi-recv", "-p udp+rxd"},
		{"shm", FM_ENDPOINT_RDM, {.wait = FM_WAIT_EVENT}, "--wait event", "--wait poll"},
		{"shm", FM_ENDPOINT_RDM, {.shared_rx = true}, "--shared-rx", "msg"},
		{"shm", FM_ENDPOINT_RDM, {.contexts = 2}, "no scalable", "--threads"},
		{"sockets", FM_ENDPOINT_RDM, {.contexts = 17}, "--contexts", "at most 16"},
		{"tcp",
		 FM_ENDPOINT_MSG,
		 {.traffic_class = "dscp:10"},
		 "dscp:10",
		 "best-effort, bulk-data"},
	};

	for (size_t i = 0; i < FM_COUNT(cases); i++) {
		struct fm_offer offer = offer_of(cases[i].stack, cases[i].endpoint);
		struct fi_info *info = NULL;
		struct fm_grant grant;
		struct fm_error error;

		ck_assert_int_eq(fm_query(&offer, &cases[i].needs, &info, &grant, &error), -1);
		ck_assert_int_eq(error.fault, FM_UNSUPPORTED);
		ck_assert_msg(strstr(error.text, cases[i].need) &&
				      strstr(error.text, cases[i].way_out),
			      "%s", error.text);
	}
}
END_TEST

START_TEST(an_unknown_provider_is_asked_about_levels)
{
	fm_test_load_double("strict");

	struct fm_grant grant = granted("strict", FM_ENDPOINT_RDM, (struct fm_needs){0});

	ck_assert(grant.write_levels && grant.send_levels && !grant.completes_on_arrival);
}

START_TEST(usnic_shares_its_ring_between_entries_and_segments)
{
	fm_test_load_double("usnic");

	struct fm_needs needs = {.tx = {.requested = 99999}, .rx = {.requested = 16}};
	struct fm_grant grant = granted("usnic", FM_ENDPOINT_DGRAM, needs);

	ck_assert(grant.tx.granted == 4095 && grant.rx.granted == 16 && grant.iov.granted == 1);
	ck_assert(grant.tx_prefix == 64 && grant.rx_prefix == 64 && grant.max_message == 1472);
	needs.iov.requested = 20;
	grant = granted("usnic", FM_ENDPOINT_DGRAM, needs);
	ck_assert(grant.tx.granted == 4095 / 8 && grant.iov.granted == 8);
	ck_assert_uint_eq(offer_of("usnic", FM_ENDPOINT_DGRAM).link_speed, 40000000000);
}

START_TEST(efa_is_offered_no_prefix_for_reliable_endpoints)
{
	fm_test_load_double("efa");

	struct fm_grant grant = granted("efa", FM_ENDPOINT_RDM, (struct fm_needs){0});

	ck_assert(grant.tx_prefix == 0 && grant.rx_prefix == 0);
}

START_TEST(opx_is_found_and_completes_its_writes)
{
	fm_test_load_double("opx");

	struct fm_needs needs = {.ops = FM_OP_BIT(FM_OP_WRITE)};
	struct fm_grant grant;
	struct fi_info *info = info_for("opx", FM_ENDPOINT_RDM, needs, &grant);

	ck_assert(info->tx_attr->op_flags & FI_COMPLETION);
	ck_assert(grant.inject.granted > 0 && !grant.tx.enforced);
	ck_assert_int_eq(fm_grant_queues(&grant, &grant.iov).tx.granted, FM_NO_COUNT);
	fi_freeinfo(info);
}

static int open_until_refused(struct fm_domain *domain, struct fm_error *error)
{
	struct fm_endpoint_spec spec = {0};
	struct fm_endpoint *endpoint = NULL;
	int count = 0;

	ck_assert_int_eq(fm_cq_open(domain, 64, &spec.cq, error), 0);
	while (count < 100 && fm_endpoint_open(domain, &spec, &endpoint, error) == 0)
		count++;
	ck_assert_int_eq(error->fault, FM_UNSUPPORTED);
	return count;
}

START_TEST(opx_gets_no_more_endpoints_than_it_has_room_for)
{
	fm_test_load_double("opx");

	struct fm_offer offer = offer_of("opx", FM_ENDPOINT_RDM);
	struct fm_domain *domain = NULL;
	struct fm_error error;

	ck_assert_int_eq(fm_domain_open(&offer, &(struct fm_needs){0}, &domain, &error), 0);
	ck_assert_int_eq(open_until_refused(domain, &error), 64);
	ck_assert_ptr_nonnull(strstr(error.text, "at most 64 endpoints per completion queue"));
	ck_assert_int_eq(open_until_refused(domain, &error), 64);
	ck_assert_int_eq(open_until_refused(domain, &error), 160 - 2 * 64);
	ck_assert_ptr_nonnull(strstr(error.text, "at most 160 endpoints per domain"));
	fm_domain_close(domain);
}

START_TEST(cxi_is_not_asked_to_order_its_writes)
{
	fm_test_load_double("cxi");

	struct fm_needs needs = {.ops = FM_OP_BIT(FM_OP_WRITE), .ordered_writes = true};
	struct fm_grant grant;
	struct fi_info *info = info_for("cxi", FM_ENDPOINT_RDM, needs, &grant);

	ck_assert(info->tx_attr->msg_order == 0 && !grant.ordered_writes);
	fi_freeinfo(info);
}

START_TEST(an_operation_is_granted_exactly_where_it_is_offered)
{
	static const char *const providers[] = {"shm", "tcp", "net", "udp", "sockets"};
	struct fm_offers offers = {0};

	for (size_t i = 0; i < FM_COUNT(providers); i++)
		fm_inventory_take(providers[i], &offers);
	ck_assert_uint_ge(offers.count, 8);
	for (const struct fm_offer *each = offers.items; each < offers.items + offers.count; each++)
		for (enum fm_op op = 0; op < FM_OP_COUNT; op++) {
			struct fi_info *info = NULL;
			struct fm_grant grant;
			struct fm_error error;
			int status = fm_query(each, &(struct fm_needs){.ops = FM_OP_BIT(op)}, &info,
					      &grant, &error);

			ck_assert_msg((status == 0) == fm_op_in(op, each->ops), "%s on %s",
				      fm_op_names[op], each->provider);
			fi_freeinfo(info);
		}
	free(offers.items);
}
END_TEST

FM_SUITE(query)
{
	tcase_add_test(tests, a_size_follows_one_rule);
	tcase_add_test(tests, a_maximum_that_is_no_power_of_two_is_found);
	tcase_add_test(tests, all_four_sizes_are_negotiated_together);
	tcase_add_test(tests, rxd_injects_no_more_than_a_packet);
	tcase_add_test(tests, the_info_is_bound_to_the_offer_and_asks_for_little);
	tcase_add_test(tests, optional_features_reach_the_info);
	tcase_add_test(tests, promises_depend_on_the_needs);
	tcase_add_test(tests, a_refusal_names_the_need_and_a_way_out);
	tcase_add_test(tests, an_unknown_provider_is_asked_about_levels);
	tcase_add_test(tests, usnic_shares_its_ring_between_entries_and_segments);
	tcase_add_test(tests, efa_is_offered_no_prefix_for_reliable_endpoints);
	tcase_add_test(tests, opx_is_found_and_completes_its_writes);
	tcase_add_test(tests, opx_gets_no_more_endpoints_than_it_has_room_for);
	tcase_add_test(tests, cxi_is_not_asked_to_order_its_writes);
	tcase_add_test(tests, an_operation_is_granted_exactly_where_it_is_offered);
}
