#include <errno.h>

#include "../../src/collect/ptrace/requests.h"
#include "script.h"

static int refusal(const struct script *script, int request)
{
	bool is_old = script->old_linux && !script->old_linux->has_event_sources;

	if (script->no_ptrace)
		return EPERM;
	if (script->keeps_registers && (request == TRACE_SET_SET || request == TRACE_SET_REGISTERS))
		return EFAULT;
	if (is_old && request >= TRACE_GET_SET)
		return request == TRACE_SEIZE ? ESRCH : EIO;
	return 0;
}

STAND_IN(int, __wrap_system_ptrace, __real_system_ptrace, int request, pid_t tid, uintptr_t address,
	 uintptr_t data)
{
	struct script script = script_read();

	errno = refusal(&script, request);
	return errno ? -1 : __real_system_ptrace(request, tid, address, data);
}
