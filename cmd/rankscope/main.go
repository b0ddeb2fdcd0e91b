// Command rankscope looks inside a hung parallel job and says why it hangs.
package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/rankscope/rankscope/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	// A second interrupt ends the command at once, which is safe for its targets.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
