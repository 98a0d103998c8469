/* Each agent's GPU, card and CPUs, on hosts that are given as data. */
#include <stdlib.h>
#include <string.h>

#include "fabmark/rails.h"
#include "report/text.h"
#include "sites.h"
#include "unit.h"

#define CARDS(n) \
	"eno1=10.0.0." n "/24@1 mlx5_9=10.1.9." n "/16@400 mlx5_0=10.1.0." n "/16@400 " \
	"mlx5_1=10.1.1." n "/16@400 mlx5_2=10.1.2." n "/16@400 mlx5_3=10.1.3." n "/16@400 " \
	"mlx5_4=10.1.4." n "/16@400"
#define HOST(letter, n, ...) \
	{ \
		.name = letter, .control = "10.0.0." n, .topology = "gpu-switches.xml", \
		.devices = CARDS(n), .gpus = __VA_ARGS__ \
	}
#define A(...) HOST("a", "1", __VA_ARGS__)
#define B(...) HOST("b", "2", __VA_ARGS__)
#define ALL "13 23 85"

static const struct example {
	struct fm_test_host hosts[4];
	struct fm_settings settings;
	/* "BUS/PATH/DEVICE:CPU" per agent and rail, then the notices; or the refusal. */
	const char *outcome;
} examples[] = {
	{{A(ALL), B(ALL)}, {.memory = "cuda"}, "13/PIX/mlx5_0:0 13/PIX/mlx5_0:0"},
	{{A(ALL), B(ALL)}, {.memory = "cuda:2,host"}, "85/PXB/mlx5_4:4 //mlx5_4:4"},
	{{A(ALL), A(ALL), A(ALL), B(ALL)},
	 {.memory = "cuda"},
	 "13/PIX/mlx5_0:0 23/PIX/mlx5_2:1 85/PXB/mlx5_4:4 13/PIX/mlx5_0:0"},
	/* Ordinals are each agent's own. The one with less choice goes first. */
	{{A("85 13"), B("23 85")}, {.memory = "cuda:0"}, "85/PXB/mlx5_4:4 23/PIX/mlx5_2:0"},
	{{A("13 23"), A("13"), B(ALL)},
	 {.memory = "cuda"},
	 "23/PIX/mlx5_2:0 13/PIX/mlx5_0:1 13/PIX/mlx5_0:0"},
	{{A("13"), A("13")},
	 {.memory = "cuda", .provider = "shm"},
	 "13//shm:0 13//shm:1 shared-gpu"},
	{{A(ALL), A(ALL)}, {.memory = "cuda,cuda:0", .provider = "shm"}, "23//shm:0 13//shm:1"},
	{{A(ALL), A(ALL)}, {.memory = "cuda:2", .provider = "shm"}, "85//shm:4 85//shm:5"},
	/* What the user fixed draws the rest to it. */
	{{A(ALL), B(ALL)},
	 {.memory = "cuda", .device = "mlx5_3"},
	 "23/PIX/mlx5_3:0 23/PIX/mlx5_3:0"},
	{{A(ALL, .binding = "5"), B(ALL)}, {.memory = "cuda"}, "85/PXB/mlx5_4:5 13/PIX/mlx5_0:0"},
	{{A(ALL), B(ALL)},
	 {.memory = "cuda:0", .device = "mlx5_3"},
	 "13/NODE/mlx5_3:0 13/NODE/mlx5_3:0 far-gpu"},
	/* A GPU that hwloc does not show. */
	{{A("77"), B("77")}, {.memory = "cuda"}, "77//mlx5_9:0 77//mlx5_9:0"},
	{{A(ALL), B("")}, {.memory = "cuda"}, "b: no CUDA driver"},
	{{A(ALL), B(ALL)},
	 {.memory = "cuda:3"},
	 "a: there is no GPU cuda:3, because the driver shows 3 GPUs, numbered from 0; `fabmark "
	 "info` lists them"},
	/* Rails. */
	{{A(ALL), A(ALL), B("23")},
	 {.memory = "cuda", .rails = "all"},
	 "13/PIX/mlx5_0:0 23/PIX/mlx5_2:1 23/PIX/mlx5_2:0 "
	 "13/PIX/mlx5_1:2 23/PIX/mlx5_3:3 23/PIX/mlx5_3:1"},
	{{A(ALL), B(ALL)},
	 {.memory = "host,cuda:1", .rails = "all"},
	 "//mlx5_2:0 23/PIX/mlx5_2:0 //mlx5_3:1 23/PIX/mlx5_3:1"},
	{{A(ALL), B(ALL)},
	 {.memory = "cuda:1,cuda:2", .rails = "all"},
	 "rails-left-out 23/PIX/mlx5_2:0 85/PXB/mlx5_4:4"},
	/* A card that is down on one host. */
	{{A(ALL),
	  {"b", .topology = "gpu-switches.xml", .control = "10.0.0.2", .gpus = ALL,
	   .devices = "eno1=10.0.0.2/24@1 !mlx5_0=10.1.0.2/16@400 mlx5_1=10.1.1.2/16@400"}},
	 {.memory = "cuda:0", .rails = "all"},
	 "rails-left-out 13/PIX/mlx5_1:0 13/PIX/mlx5_1:0"},
	{{A(ALL), B(ALL)},
	 {.memory = "cuda:2", .rails = "2"},
	 "85/SYS/mlx5_0:0 85/SYS/mlx5_0:0 far-gpu 85/PXB/mlx5_4:4 85/PXB/mlx5_4:4"},
	{{A(ALL), B(ALL)},
	 {.memory = "cuda", .rails = "mlx5_2,mlx5_3"},
	 "23/PIX/mlx5_2:0 23/PIX/mlx5_2:0 23/PIX/mlx5_3:1 23/PIX/mlx5_3:1"},
};

static void show(struct fm_place_request *request, struct fm_phrase *text)
{
	if (request->error.fault) {
		ck_assert_int_eq(request->error.fault, FM_UNSUPPORTED);
		fm_phrase_add(text, " ", request->error.text);
		return;
	}
	for (size_t i = 0; i < request->agent_count; i++) {
		const struct fm_placement *each = &request->placements[i];

		fm_phrase_add(text, " ",
			      fm_phrase("%.2s/%s/%s:%d", each->gpu.pci + strlen("0000:"),
					each->gpu_path, each->offer->device.name, each->cpus[0])
				      .text);
		free(each->cpus);
	}
	for (size_t i = 0; i < request->notices.count; i++)
		fm_phrase_add(text, " ", request->notices.items[i].code);
}

START_TEST(agents_take_gpus_with_cards_and_cpus_near_them)
{
	const struct example *example = &examples[_i];
	struct fm_test_cluster cluster = {0};
	struct fm_placement placements[2][4];
	struct fm_place_request requests[2];
	struct fm_rail_list rails = {0};
	struct fm_phrase text = {""};
	uint32_t agents = 0;

	memcpy(cluster.hosts, example->hosts, sizeof(cluster.hosts));
	fm_test_cluster_open(&cluster);
	for (; agents < FM_COUNT(cluster.sites) && cluster.sites[agents]; agents++)
		placements[0][agents] = placements[1][agents] = (struct fm_placement){
			.site = cluster.sites[agents], .agent = agents, .threads = 1};
	requests[0] = fm_test_request(&example->settings, placements[0], agents);
	if (*example->settings.rails)
		rails = fm_rails_choose(requests);
	for (size_t i = 0; i < requests->notices.count; i++)
		fm_phrase_add(&text, " ", requests->notices.items[i].code);
	ck_assert_uint_le(rails.count, FM_COUNT(requests));
	for (size_t i = 0; i < rails.count; i++) {
		ck_assert_str_eq(rails.items[i].failure, "");
		requests[i] = fm_test_request(&example->settings, placements[i], agents);
		requests[i].pinned = rails.items[i].offers;
		requests[i].is_rail = true;
	}
	fm_place(requests, FM_MAX(rails.count, 1U));
	for (size_t i = 0; i < FM_MAX(rails.count, 1U); i++)
		show(&requests[i], &text);
	ck_assert_str_eq(text.text, example->outcome);
	fm_rail_list_free(&rails);
	fm_test_cluster_close(&cluster);
}

FM_SUITE(gpu_placement)
{
	tcase_add_loop_test(tests, agents_take_gpus_with_cards_and_cpus_near_them, 0,
			    FM_COUNT(examples));
}
