// Command rankscope looks inside a hung parallel job and says why it hangs.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/rankscope/rankscope/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second interrupt ends the command at once, which is safe for its targets.
	context.AfterFunc(ctx, stop)
	// A collection would hold up the reading of a rank that is stopped. This block, which is
	// never touched and so takes no memory, puts the first one off until a small job is read.
	ballast := make([]byte, 24<<20)
	status := cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
