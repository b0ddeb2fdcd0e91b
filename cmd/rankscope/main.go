// Command rankscope looks inside a hung parallel job and says why it hangs.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/rankscope/rankscope/internal/cli"
	"github.com/rankscope/rankscope/internal/linux/jobcontrol"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second interrupt ends the command at once, which is safe for its targets.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(jobcontrol.Enable(ctx), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
