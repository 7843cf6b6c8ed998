// Works for 150 ms in Go, and then for 150 ms in C.
package main

// #include "busy.h"
// __attribute__((noinline)) static void in_c(void) { use_cpu(150); }
import "C"
import "syscall"

type grid struct{ sum int }

func cpuMs() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

//go:noinline
func (g *grid) relax() {
	for i := 0; i < 2000000; i++ {
		g.sum += i
	}
}

//go:noinline
func solve(done chan bool) {
	var g grid
	for end := cpuMs() + 150; cpuMs() < end; {
		g.relax()
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go solve(done)
	<-done
	C.in_c()
}
