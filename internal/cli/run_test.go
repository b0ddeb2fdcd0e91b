package cli

import (
	"context"
	"os"
	"testing"
)

// TestMain lets this binary stand for rankscope when `run` starts it again.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "run" {
		os.Exit(Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	m.Run()
}
