// Each scene has a known call graph, and is built to mislead an unwinder. Goroutines with different
// callers take turns on the same threads, and reuse each other's stacks.
package main

import (
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

var sink int
var kept []byte

//go:noinline
func leafA(n int) int { return n*3 + 1 }

//go:noinline
func leafB(n int) int { return n*5 + 1 }

//go:noinline
func viaA(n int) int { return leafA(n) + 1 }

//go:noinline
func viaB(n int) int { return leafB(n) + 1 }

// The calls are so short that many samples fall in prologues and epilogues.
//
//go:noinline
func repeat(via func(int) int) {
	for i := 0; i < 20000; i++ {
		sink = via(i)
	}
}

//go:noinline
func callsA() { repeat(viaA) }

//go:noinline
func callsB() { repeat(viaB) }

// Go's clock runs on the thread's own stack.
//
//go:noinline
func clockA() { sink += time.Now().Second() }

//go:noinline
func clockB() { sink += int(time.Since(started)) }

// So does the allocator, for large objects.
//
//go:noinline
func allocA() { kept = make([]byte, 40000) }

//go:noinline
func allocB() { kept = make([]byte, 50000) }

//go:noinline
func grow(depth int) int {
	var pad [100]int
	if pad[depth] = depth; depth > 0 {
		grow(depth - 1)
	}
	return pad[sink&63]
}

//go:noinline
func growA() { sink = grow(20) }

//go:noinline
func signalB() { syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGURG) }

//go:noinline
func blockA() { syscall.Nanosleep(&syscall.Timespec{Nsec: 1e8}, nil) }

func innermost(x int) int { return x*x ^ x>>3 } // INNERMOST

func inner(x int) int { return innermost(x) + innermost(x>>1) }

//go:noinline
func inlinesA() {
	for i := 0; i < 20000; i++ {
		sink = inner(sink + i) // CALL OF INNER
	}
}

//go:noinline
func sideA(work func(), times int) {
	for ; times > 0; times-- {
		work()
	}
}

//go:noinline
func sideB(work func(), times int) {
	for ; times > 0; times-- {
		work()
	}
}

type scene struct {
	a, b  func()
	times int
}

var started = time.Now()
var scenes = map[string]scene{
	"calls":   {callsA, callsB, 5},
	"clock":   {clockA, clockB, 5000},
	"alloc":   {allocA, allocB, 20},
	"grow":    {growA, callsB, 1},
	"signal":  {func() {}, signalB, 500},
	"block":   {blockA, callsB, 1},
	"shallow": {nil, nil, 0},
	"inlines": {inlinesA, func() {}, 20},
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	runtime.GOMAXPROCS(2)
	for _, name := range os.Args[1:] {
		scene := scenes[name]
		for end := cpuTime() + 100*time.Millisecond; cpuTime() < end; {
			var group sync.WaitGroup
			group.Add(2)
			go func() { sideA(scene.a, scene.times); group.Done() }()
			go func() {
				// A sample in this call's prologue has only the goroutine's root in its chain.
				for i := 0; name == "shallow" && i < 100000; i++ {
					sideB(nil, 0)
				}
				sideB(scene.b, scene.times)
				group.Done()
			}()
			group.Wait()
			if name == "block" {
				break
			}
		}
	}
}
