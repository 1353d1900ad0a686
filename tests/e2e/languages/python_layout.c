/* Compiled with optimisation against one version's own headers, but never linked or run, so that a
 * cross compiler will do. A call of wrong_NAME() is left for each number that differs. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif

#include "../../../src/collect/runtime/python/layout.c"

#define REQUIRE(name, condition)                \
	do {                                    \
		extern void wrong_##name(void); \
		if (!(condition))               \
			wrong_##name();         \
	} while (0)
#define CHECK(name, type, member) REQUIRE(name, layout->name == offsetof(type, member))
#define PUBLISHED(name, member) \
	REQUIRE(published_##name, layout->published.name == offsetof(_Py_DebugOffsets, member))

static uint8_t state_of(PyASCIIObject string)
{
	return ((const uint8_t *)&string)[PYTHON_STRING_STATE];
}

void check(void)
{
	const struct python_layout *layout = &layouts[PY_MINOR_VERSION - 11];

	REQUIRE(on_purpose, layout->minor_version != PY_MINOR_VERSION);
	CHECK(interpreters, _PyRuntimeState, interpreters.head);
	CHECK(next_interpreter, PyInterpreterState, next);
	CHECK(threads, PyInterpreterState, threads.head);
	CHECK(next_thread, PyThreadState, next);
	CHECK(thread_id, PyThreadState, native_thread_id);
	CHECK(frame_previous, _PyInterpreterFrame, previous);
	CHECK(frame_owner, _PyInterpreterFrame, owner);
	CHECK(code_first_line, PyCodeObject, co_firstlineno);
	CHECK(code_file, PyCodeObject, co_filename);
	CHECK(code_name, PyCodeObject, co_qualname);
	CHECK(code_lines, PyCodeObject, co_linetable);
	CHECK(code_first_traceable, PyCodeObject, _co_firsttraceable);
	CHECK(code_instructions, PyCodeObject, co_code_adaptive);
	REQUIRE(ascii_data, layout->ascii_data == sizeof(PyASCIIObject));
	REQUIRE(unicode_data, layout->unicode_data == sizeof(PyCompactUnicodeObject));
	REQUIRE(length, PYTHON_OBJECT_LENGTH == offsetof(PyVarObject, ob_size) &&
				PYTHON_OBJECT_LENGTH == offsetof(PyASCIIObject, length));
	REQUIRE(bytes, PYTHON_BYTES_DATA == offsetof(PyBytesObject, ob_sval));
	REQUIRE(state,
		state_of((PyASCIIObject){ .state.kind = 1 }) == 1 << PYTHON_WIDTH_SHIFT &&
			state_of((PyASCIIObject){ .state.compact = 1 }) == PYTHON_IS_COMPACT &&
			state_of((PyASCIIObject){ .state.ascii = 1 }) == PYTHON_IS_ASCII);
	REQUIRE(generator, PYTHON_OWNED_BY_GENERATOR == (int)FRAME_OWNED_BY_GENERATOR);
	REQUIRE(evaluator, PYTHON_OWNED_BY_EVALUATOR == FRAME_OWNED_BY_FRAME_OBJECT + 1);
#if PY_MINOR_VERSION == 11
	CHECK(frame_is_entry, _PyInterpreterFrame, is_entry);
#endif
#if PY_MINOR_VERSION < 13
	CHECK(thread_frame, PyThreadState, cframe);
	CHECK(cframe_frame, _PyCFrame, current_frame);
	CHECK(cframe_previous, _PyCFrame, previous);
	CHECK(frame_code, _PyInterpreterFrame, f_code);
	CHECK(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
	CHECK(thread_frame, PyThreadState, current_frame);
	CHECK(frame_code, _PyInterpreterFrame, f_executable);
	CHECK(frame_instruction, _PyInterpreterFrame, instr_ptr);
	REQUIRE(free_threaded,
		PYTHON_PUBLISHED_FREE_THREADED == offsetof(_Py_DebugOffsets, free_threaded));
	PUBLISHED(interpreters, runtime_state.interpreters_head);
	PUBLISHED(next_interpreter, interpreter_state.next);
	PUBLISHED(threads, interpreter_state.threads_head);
	PUBLISHED(next_thread, thread_state.next);
	PUBLISHED(thread_id, thread_state.native_thread_id);
	PUBLISHED(thread_frame, thread_state.current_frame);
	PUBLISHED(frame_previous, interpreter_frame.previous);
	PUBLISHED(frame_owner, interpreter_frame.owner);
	PUBLISHED(code_instructions, code_object.co_code_adaptive);
#endif
}
