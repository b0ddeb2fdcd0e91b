// Package headers makes a layout by compiling and running a small program against a runtime's installed headers.
package headers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/rankscope/rankscope/pkg/layout"
)

// Probe is a reader's generated probe.
type Probe struct {
	Runtime string
	// Source defines print_layout, which prints each entry from a line of source of its own.
	Source string
	// Flags are what the runtime's headers need to compile.
	Flags []string
	// Anchor is a function of the runtime's main library.
	Anchor string
	// Essential is an entry without which the probe has found no headers.
	Essential string
}

// Run compiles the probe with a compiler and extra flags, and runs it.
// Entries that this build's headers lack are left out.
func (p Probe) Run(ctx context.Context, compiler string, flags []string) (layout.Table, error) {
	dir, err := os.MkdirTemp("", "rankscope-probe")
	if err != nil {
		return layout.Table{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	program := filepath.Join(dir, "probe")
	if err := p.compile(ctx, compiler, flags, program); err != nil {
		return layout.Table{}, err
	}
	output, err := exec.CommandContext(ctx, program).CombinedOutput()
	if err != nil {
		return layout.Table{}, fmt.Errorf("the layout probe did not run: %w\n%s", err, output)
	}
	return p.parse(string(output))
}
