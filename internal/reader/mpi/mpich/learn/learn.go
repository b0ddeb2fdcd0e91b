// Package learn learns the layout of an MPICH build by running probe jobs on it.
package learn

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/layout"
)

// Tools are a build's compiler wrapper and launcher.
type Tools struct {
	Compiler, Launcher string
}

// Learn studies one job, and proves what it found on others with different values and transports.
func Learn(ctx context.Context, tools Tools) (layout.Table, error) {
	dir, err := os.MkdirTemp("", "rankscope-learn")
	if err != nil {
		return layout.Table{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program := filepath.Join(dir, "probe")
	if err := os.WriteFile(program+".c", []byte(mpich.ProbeSource), 0o600); err != nil {
		return layout.Table{}, err
	}
	if output, err := exec.CommandContext(ctx, tools.Compiler, append(runPath(tools.Compiler), "-w", "-o", program, program+".c")...).CombinedOutput(); err != nil {
		return layout.Table{}, fmt.Errorf("%s cannot compile the probe: %w. Name the build's wrapper with --mpicc\n%s", tools.Compiler, err, output)
	}
	const funneled, multiple = 1, 3
	learner := mpich.NewLearner()
	if err := (job{ranks: 5, seed: 1, level: funneled}).run(ctx, tools.Launcher, program, learner.Study); err != nil {
		return layout.Table{}, err
	}
	prove := func(stage string, ranks []mpich.Rank) error {
		if stage != "queues" {
			return nil
		}
		if err := learner.Prove(ranks); err != nil {
			return fmt.Errorf("the layout that was learned fails on a second job: %w", err)
		}
		return nil
	}
	proofs := []job{{ranks: 4, seed: 2, level: multiple}}
	if learner.HasTwoTransports() {
		proofs = append(proofs, job{ranks: 4, seed: 3, level: funneled, env: []string{"MPIR_CVAR_NOLOCAL=1"}})
	}
	for _, proof := range proofs {
		if err := proof.run(ctx, tools.Launcher, program, prove); err != nil {
			return layout.Table{}, err
		}
	}
	return learner.Table(), nil
}

// runPath keeps a wrapper that records no folder from running the probe on another build's library.
func runPath(compiler string) []string {
	path, err := exec.LookPath(compiler)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	folder := filepath.Join(filepath.Dir(filepath.Dir(path)), "lib")
	if libraries, _ := filepath.Glob(filepath.Join(folder, "libmpi*.so*")); err != nil || len(libraries) == 0 {
		return nil
	}
	return []string{"-Wl,-rpath," + folder}
}
