/* For LD_PRELOAD: a librdmacm that will not set a connection's type of service. */
#include <errno.h>
#include <stddef.h>

int rdma_set_option(void *id, int level, int name, void *value, size_t length);

int rdma_set_option(void *id, int level, int name, void *value, size_t length)
{
	errno = EPERM;
	return -1;
}
