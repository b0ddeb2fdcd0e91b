package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/core"
)

// elsewhere says where the files of cores from another machine are.
type elsewhere struct {
	sysroot, executable string
	libraryPaths        []string
}

func (e *elsewhere) addCoreFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&e.executable, "exe", "", "for cores: the program's `file`")
	flags.StringArrayVar(&e.libraryPaths, "lib-path", nil, "for cores: `folders` with their libraries, separated by colons")
	flags.StringVar(&e.sysroot, "sysroot", "", "for cores: the `folder` that stands for their machine's root")
}

func (e *elsewhere) coreOptions(named targets) (core.Options, error) {
	options := core.Options{Executable: e.executable, Sysroot: e.sysroot}
	for _, list := range e.libraryPaths {
		options.LibraryPath = append(options.LibraryPath, filepath.SplitList(list)...)
	}
	for _, path := range append([]string{e.executable, e.sysroot}, options.LibraryPath...) {
		if _, err := os.Stat(path); path != "" && len(named.cores) == 0 {
			return options, usageError{errors.New("--exe, --lib-path and --sysroot are only for core files")}
		} else if path != "" && err != nil {
			return options, fmt.Errorf("%s: no such file or folder", path)
		}
	}
	return options, nil
}

// readCore is one core, read by itself.
type readCore struct {
	*snapshot.Process
	part    *snapshot.Snapshot
	path    string
	written time.Time
	parent  int
	err     error
}

// readCores reads each core by itself, because a folder may hold those of several jobs.
func (a *app) readCores(ctx context.Context, in *inspect.Inspector, named targets, options core.Options) (*snapshot.Snapshot, error) {
	cores := make([]readCore, len(named.cores))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range named.cores {
		workers.Go(func() error {
			cores[i].read(ctx, in, path, options)
			return ctx.Err()
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	failed := func(c readCore) bool { return c.err != nil }
	if !slices.ContainsFunc(cores, func(c readCore) bool { return !failed(c) }) {
		return nil, cores[0].err
	}
	for _, c := range cores {
		if failed(c) {
			a.say("warning: " + c.err.Error())
		}
	}
	if cores = slices.DeleteFunc(cores, failed); named.inFolder {
		cores = a.chooseJob(cores)
	}
	parts := make([]*snapshot.Snapshot, len(cores))
	for i := range cores {
		parts[i] = cores[i].part
	}
	return snapshot.Merge(parts...)
}

func (c *readCore) read(ctx context.Context, in *inspect.Inspector, path string, options core.Options) {
	if info, err := os.Stat(path); err == nil {
		c.path, c.written = path, info.ModTime()
	}
	c.part, c.err = in.Look(ctx, []inspect.Member{{Open: func() (target.Target, error) {
		file, err := core.OpenWith(path, options)
		if err == nil {
			c.parent = file.Describe().Parent
		}
		return file, err
	}}})
	if c.err == nil {
		c.Process = &c.part.Latest()[0]
	}
}

// chooseJob takes the job with the most cores, or else the latest, and names the files that it leaves out.
func (a *app) chooseJob(cores []readCore) []readCore {
	slices.SortStableFunc(cores, func(a, b readCore) int { return b.written.Compare(a.written) })
	jobs := splitJobs(cores)
	if ranked := slices.DeleteFunc(slices.Clone(jobs), func(job []readCore) bool { return job[0].JobSize == 0 && job[0].MPI == nil }); len(ranked) > 0 {
		jobs = ranked
	}
	chosen := slices.MaxFunc(jobs, func(a, b []readCore) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), a[0].written.Compare(b[0].written))
	})
	taken := map[string]bool{}
	for _, c := range chosen {
		taken[c.path] = true
	}
	var others []string
	for _, c := range cores {
		if !taken[c.path] {
			others = append(others, c.path)
		}
	}
	if slices.Sort(others); len(others) > 0 {
		a.say(fmt.Sprintf("warning: left out as copies, or as cores of another job or run: %s. This is the job of %s, written %s. To read another, name its files",
			brief.Files(others), chosen[0].path, chosen[0].written.Format(time.DateTime)))
	}
	return chosen
}

// splitJobs keeps the order within each job, and drops copies and the cores of ranks' wrapper scripts.
func splitJobs(cores []readCore) (jobs [][]readCore) {
	type identity struct {
		job, command string
		size, family int
	}
	type place struct {
		identity
		rank int
	}
	// A core that is cut short has lost its environment, and belongs to a whole one of the same program.
	whole := map[string]identity{}
	for _, c := range slices.Backward(cores) {
		if c.JobSize > 0 && (c.Job != "" || whole[c.Command].job == "") {
			whole[c.Command] = identity{job: c.Job, size: c.JobSize}
		}
	}
	keyOf := func(c readCore) identity {
		if c.MPI != nil && c.MPI.State != snapshot.Complete && (c.Job == "" || c.JobSize == 0) {
			return whole[c.Command]
		}
		// Processes without a rank belong together only as parent and child.
		if !c.Rank.IsNumber() && slices.ContainsFunc(cores, func(other readCore) bool { return other.PID == c.parent && other.Command == c.Command }) {
			return identity{command: c.Command, family: c.parent}
		} else if !c.Rank.IsNumber() {
			return identity{command: c.Command, family: c.PID}
		}
		return identity{job: c.Job, size: c.JobSize}
	}
	// Hydra leaves no name of the job in its ranks. If one is there twice, runs are told apart by their parents.
	pids, clashes, hasMPI := map[place]int{}, map[identity]bool{}, map[identity]bool{}
	for _, c := range cores {
		hasMPI[keyOf(c)] = hasMPI[keyOf(c)] || c.MPI != nil
	}
	cores = slices.DeleteFunc(slices.Clone(cores), func(c readCore) bool { return c.MPI == nil && c.Rank.IsNumber() && hasMPI[keyOf(c)] })
	for _, c := range cores {
		if at := (place{keyOf(c), int(c.Rank)}); c.Rank.IsNumber() {
			clashes[at.identity] = clashes[at.identity] || pids[at] != 0 && pids[at] != c.PID
			pids[at] = c.PID
		}
	}
	places, seen := map[identity]int{}, map[[2]int]bool{}
	for _, c := range cores {
		key := keyOf(c)
		if clashes[key] {
			key.family = c.parent
		}
		if _, known := places[key]; !known {
			places[key], jobs = len(jobs), append(jobs, nil)
		}
		if own := [2]int{places[key], c.PID<<24 + int(max(c.Rank, 0))}; !seen[own] {
			seen[own], jobs[places[key]] = true, append(jobs[places[key]], c)
		}
	}
	return jobs
}
