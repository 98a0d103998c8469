#include "topology/netlink.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The kernel fills at most 32 KiB at a time. */
enum { BUFFER_BYTES = 64 << 10, GOES_ON = -2 };

void fm_netlink_add(struct fm_netlink_request *request, unsigned short type, const void *value,
		    size_t size)
{
	char *end = (char *)request + NLMSG_ALIGN(request->header.nlmsg_len);
	const struct rtattr attribute = {(unsigned short)RTA_LENGTH(size), type};

	memcpy(end, &attribute, sizeof(attribute));
	memcpy(end + RTA_LENGTH(0), value, size);
	request->header.nlmsg_len = (uint32_t)(end - (char *)request) + attribute.rta_len;
}

bool fm_netlink_read(const struct nlmsghdr *message, size_t fixed, unsigned short type, void *value,
		     size_t size)
{
	for (size_t at = NLMSG_SPACE(fixed); at + sizeof(struct rtattr) <= message->nlmsg_len;) {
		const struct rtattr *attribute = (const void *)((const char *)message + at);

		if (attribute->rta_len < RTA_LENGTH(0))
			break;
		if (attribute->rta_type == type) {
			memcpy(value, RTA_DATA(attribute), FM_MIN(size, RTA_PAYLOAD(attribute)));
			return true;
		}
		at += RTA_ALIGN(attribute->rta_len);
	}
	return false;
}

static int read_messages(const char *buffer, size_t length,
			 void (*take)(const struct nlmsghdr *message, void *context), void *context)
{
	for (size_t at = 0; at + NLMSG_HDRLEN <= length;) {
		const struct nlmsghdr *message = (const void *)(buffer + at);

		if (message->nlmsg_len < NLMSG_HDRLEN || message->nlmsg_len > length - at)
			return -1;
		if (message->nlmsg_type == NLMSG_ERROR)
			return -((const struct nlmsgerr *)NLMSG_DATA(message))->error;
		if (message->nlmsg_type == NLMSG_DONE)
			return 0;
		take(message, context);
		if (!(message->nlmsg_flags & NLM_F_MULTI))
			return 0;
		at += NLMSG_ALIGN(message->nlmsg_len);
	}
	return GOES_ON;
}

int fm_netlink_ask(const struct fm_netlink_request *request,
		   void (*take)(const struct nlmsghdr *message, void *context), void *context)
{
	/* The kernel has its answer ready when the call that asked for it returns. */
	int handle = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE);

	if (handle < 0)
		return -1;

	char *buffer = fm_resize(NULL, BUFFER_BYTES, 1);
	int status = send(handle, request, request->header.nlmsg_len, 0) < 0 ? -1 : GOES_ON;

	while (status == GOES_ON) {
		ssize_t length = recv(handle, buffer, BUFFER_BYTES, 0);

		status = length > 0 ? read_messages(buffer, (size_t)length, take, context) : -1;
	}
	free(buffer);
	close(handle);
	return status;
}
