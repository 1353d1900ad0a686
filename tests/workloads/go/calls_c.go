// Scenes that call C. Built together with known_calls.go.
package main

/*
static volatile long sink;
__attribute__((noinline)) static void spin_a(void) { for (int i = 0; i < 200000; i++) sink++; }
__attribute__((noinline)) static void spin_b(void) { for (int i = 0; i < 200000; i++) sink--; }

// Uses the frame pointer for data, as optimised C often does.
__attribute__((noinline)) static void spoil_a(void)
{
	__asm__ volatile("mov $200000, %%ebp; 1: dec %%ebp; jnz 1b" ::: "rbp", "cc");
}
*/
import "C"

//go:noinline
func cgoA() { C.spin_a() }

//go:noinline
func cgoB() { C.spin_b() }

//go:noinline
func spoilA() { C.spoil_a() }

func init() {
	scenes["cgo"] = scene{cgoA, cgoB, 5}
	scenes["spoil"] = scene{spoilA, func() {}, 5}
}
