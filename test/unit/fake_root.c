#include "fake_root.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fabmark/base.h"
#include "unit.h"

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static void remove_root(void)
{
	nftw(fm_fake_root(), remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *fm_fake_root(void)
{
	static char root[256];

	if (!root[0]) {
		const char *folder = getenv("TMPDIR");

		fm_print(root, sizeof(root), "%s/fabmark-root-XXXXXX", folder ? folder : "/tmp");
		ck_assert_ptr_nonnull(mkdtemp(root));
		atexit(remove_root);
	}
	return root;
}

void fm_fake_file(const char *path, const char *line)
{
	char whole[PATH_MAX];

	fm_print(whole, sizeof(whole), "%s%s", fm_fake_root(), path);
	for (char *slash = whole + strlen(fm_fake_root()); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(whole, 0700);
		*slash = '/';
	}

	FILE *file = fopen(whole, "we");

	ck_assert_ptr_nonnull(file);
	fprintf(file, "%s\n", line);
	fclose(file);
}

void fm_fake_rdma_device(const char *name, const char *link_layer, const char *state)
{
	const char *const files[][2] = {
		{"node_type", "1: CA"},
		{"ports/1/link_layer", link_layer},
		{"ports/1/state", state},
		{"ports/1/gid_attrs/ndevs/0", "eth7"},
		{"ports/1/gids/1", "fe80:0000:0000:0000:0000:00ff:fe00:0001"},
		{"ports/1/gid_attrs/types/1", "RoCE v2"},
		{"ports/1/gids/2", "0000:0000:0000:0000:0000:ffff:c000:0201"},
		{"ports/1/gid_attrs/types/2", "IB/RoCE v1"},
		{"ports/1/gids/3", "0000:0000:0000:0000:0000:ffff:c000:0201"},
		{"ports/1/gid_attrs/types/3", "RoCE v2"},
	};

	for (size_t i = 0; i < FM_COUNT(files); i++) {
		char path[PATH_MAX];

		fm_print(path, sizeof(path), "/sys/class/infiniband/%s/%s", name, files[i][0]);
		fm_fake_file(path, files[i][1]);
	}
}

void fm_test_load_double(const char *name)
{
	const char *build = getenv("FABMARK_BUILD");
	char *folder = fm_format("%s/test/doubles/%s", build ? build : ".", name);

	setenv("FI_PROVIDER_PATH", folder, true);
	free(folder);
}
