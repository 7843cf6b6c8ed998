// preemption SECONDS: each garbage collection must stop a goroutine whose loop makes no call. Go does that with
// one SIGURG, and waits for ever if it is lost.
package main

// static int linked_with_libc(void) { return 1; }
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"
)

var turns int

//go:noinline
func spin() {
	for {
		turns++
	}
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	runtime.GOMAXPROCS(1 + int(C.linked_with_libc()))
	go spin()
	for start := time.Now(); time.Since(start).Seconds() < seconds; {
		runtime.GC()
	}
	fmt.Println("done")
}
