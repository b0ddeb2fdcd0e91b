// Package learn learns the layout of an MPICH build by running probe jobs on it.
//
// The probe, probe.c.txt, makes communicators and requests with distinctive values, prints those values, and stops
// itself. A member's offset is the one place at which every object has the value that the probe gave it. The table
// is then proved on other jobs, which are read as any job is.
package learn

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/rankscope/rankscope/pkg/layout"
)

//go:embed probe.c.txt
var probeSource string

// Tools are a build's compiler wrapper and launcher.
type Tools struct {
	Compiler, Launcher string
}

// The probe's words for MPI_THREAD_FUNNELED and MPI_THREAD_MULTIPLE, whose values depend on the ABI.
const (
	threadFunneled = 0
	threadMultiple = 1
)

// Result is a table that has been proved.
type Result struct {
	Table layout.Table
	// Warnings say what the table does not give.
	Warnings []string
}

// Learn studies one job, and proves what it found on others with different values and transports.
func Learn(ctx context.Context, tools Tools) (Result, error) {
	dir, err := os.MkdirTemp("", "rankscope-learn")
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program := filepath.Join(dir, "probe")
	if err := compileProbe(ctx, tools.Compiler, program); err != nil {
		return Result{}, err
	}
	l := newLearner()
	first := job{ranks: 5, seed: 1, threadLevel: threadFunneled}
	if err := first.run(ctx, tools.Launcher, program, l.study); err != nil {
		return Result{}, err
	}
	second := job{ranks: 4, seed: 2, threadLevel: threadMultiple}
	if err := second.run(ctx, tools.Launcher, program, l.prove); err != nil {
		return Result{}, err
	}
	if l.leftUCXUnused() {
		env := []string{"MPIR_CVAR_NOLOCAL=1", "MPIR_CVAR_CH4_NETMOD=ucx"}
		overUCX := job{ranks: 4, seed: 3, threadLevel: threadFunneled, env: env}
		if err := overUCX.run(ctx, tools.Launcher, program, l.proveOverUCX); err != nil {
			l.giveUpUCX(err)
		}
	}
	return Result{Table: l.table(), Warnings: l.warnings()}, ctx.Err()
}

func compileProbe(ctx context.Context, compiler, program string) error {
	source := program + ".c"
	if err := os.WriteFile(source, []byte(probeSource), 0o600); err != nil {
		return err
	}
	arguments := append(runPathFlags(compiler), "-w", "-o", program, source)
	output, err := exec.CommandContext(ctx, compiler, arguments...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s cannot compile the probe: %w. Name the build's wrapper with --mpicc\n%s",
			compiler, err, output)
	}
	return nil
}

// runPathFlags keeps a wrapper that records no folder from running the probe on another build's library.
func runPathFlags(compiler string) []string {
	path, err := exec.LookPath(compiler)
	if err != nil {
		return nil
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return nil
	}
	prefix := filepath.Dir(filepath.Dir(path))
	folder := filepath.Join(prefix, "lib")
	if libraries, _ := filepath.Glob(filepath.Join(folder, "libmpi*.so*")); len(libraries) == 0 {
		return nil
	}
	return []string{"-Wl,-rpath," + folder}
}
