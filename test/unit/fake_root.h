/* Hardware that this machine lacks. */
#ifndef FABMARK_TEST_FAKE_ROOT_H
#define FABMARK_TEST_FAKE_ROOT_H

/* A temporary folder that stands for /sys, /proc and /dev, until the test's process ends. */
const char *fm_fake_root(void);

/* Writes one line, and makes the folders above it. */
void fm_fake_file(const char *path, const char *line);

/* An RDMA device with one port, whose IPv4 address has the RoCE v2 GID of index 3. */
void fm_fake_rdma_device(const char *name, const char *link_layer, const char *state);

/* Makes libfabric, once it is first called, find a plug-in of test/doubles. */
void fm_test_load_double(const char *name);

#endif
