/* A temporary folder that stands for another machine's /sys, /proc and /dev. */
#ifndef FABMARK_TEST_FAKE_ROOT_H
#define FABMARK_TEST_FAKE_ROOT_H

/* Makes it on first use. It goes when the test's process ends. */
const char *fm_fake_root(void);

/* Writes one line, and makes the folders above it. */
void fm_fake_file(const char *path, const char *line);

/* An RDMA device with one port, whose IPv4 address has the RoCE v2 GID of index 3. */
void fm_fake_rdma_device(const char *name, const char *link_layer, const char *state);

#endif
