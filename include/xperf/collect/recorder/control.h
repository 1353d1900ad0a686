/* The Unix socket through which a recorder takes orders from its owner. One request, one reply. */
#pragma once

#include "xperf/base/error.h"

enum control_request {
	CONTROL_STATUS,
	CONTROL_FLUSH,
	CONTROL_PAUSE,
	CONTROL_RESUME,
	CONTROL_STOP
};

/* Their names, in that order; NULL-terminated. */
extern const char *const control_request_names[];

struct control_socket;

/* In the samples directory, whose lock the caller holds. */
struct error *control_listen(int samples_fd, struct control_socket **control);
void control_socket_free(struct control_socket *control); /* accepts NULL */
int control_fd(const struct control_socket *control);

/* Returns the connection of a waiting request, which the caller closes, or -1. */
int control_accept(struct control_socket *control, enum control_request *request);
void control_reply(int connection, const char *reply);

/* The other end. Returns once the recorder has closed the connection. The caller frees the reply.
 */
struct error *control_ask(const char *session_dir, enum control_request request, char **reply);
