// Exceptions that pass through direct calls, calls through pointers and cleanups, and are thrown
// again. test_true_stacks.py has the call graph.
#include <ctime>

#define KEPT extern "C" __attribute__((noinline))
static volatile long sink;

struct Guard {
	~Guard() { sink = sink + 1; }
};

KEPT void thrower() { Guard guard; if (sink != -1) throw 1; }
static void (*volatile to_thrower)() = thrower;

KEPT void passes() { to_thrower(); sink = sink + 2; }
KEPT void cleans_up() { Guard guard; passes(); sink = sink + 3; }
static void (*volatile to_cleans_up)() = cleans_up;

KEPT void passes_too() { to_cleans_up(); sink = sink + 4; }
KEPT void rethrows() { try { passes_too(); } catch (int) { sink = sink + 5; throw; } }
KEPT void passes_again() { rethrows(); sink = sink + 6; }
KEPT void catches() { try { passes_again(); } catch (int) { sink = sink + 7; } }

int main()
{
	while (std::clock() < CLOCKS_PER_SEC / 2)
		for (int i = 0; i < 100; i++)
			catches();
}
