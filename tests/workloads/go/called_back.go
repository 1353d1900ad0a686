// A scene in which C calls back, and the callback makes the goroutine's stack move. C's frame
// pointer then leads to the old stack, which the other side reuses. Built with known_calls.go.
package main

/*
void back(int);
static volatile long sink;
static inline void there(int side) { back(side); for (int i = 0; i < 50000; i++) sink++; }
*/
import "C"

//export back
func back(side C.int) {
	grow(20)
	if side == 0 {
		callsA()
	} else {
		callsB()
	}
}

//go:noinline
func thereA() { C.there(0) }

//go:noinline
func thereB() { C.there(1) }

func init() { scenes["back"] = scene{thereA, thereB, 1} }
