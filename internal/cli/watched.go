package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/base/hostlist"
	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/monitor/watchdog"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// watched finds the jobs that a watchdog's command has started, on this node or on others.
type watched struct {
	*app
	remote
	options   inspect.Options
	inspector *inspect.Inspector
	// mark is in the environment of all that the command starts.
	mark string
	// known are the jobs that these launchers were found to have on other nodes.
	launchers []int
	known     []watchdog.Job
	warned    map[string]bool
}

type localJob struct {
	inspector *inspect.Inspector
	members   []inspect.Member
}

func (j localJob) Look(ctx context.Context) (*snapshot.Snapshot, error) {
	return j.inspector.Look(ctx, j.members)
}

func (j localJob) Capture(ctx context.Context) (*snapshot.Snapshot, error) {
	return j.inspector.Capture(ctx, j.members)
}

// remoteJob has the job looked for again once it is gone, since its launcher may start another.
type remoteJob struct {
	cluster.Cluster
	watched *watched
}

func (j *remoteJob) Look(ctx context.Context) (*snapshot.Snapshot, error) {
	s, err := j.Cluster.Look(ctx)
	if errors.Is(err, cluster.ErrNoJob) {
		j.watched.known, err = nil, fmt.Errorf("%w: %w", target.ErrGone, err)
	}
	return s, err
}

// prepare finds wrong flags before the command starts.
func (w *watched) prepare(sel *selection) (err error) {
	if err := w.check(nil); err != nil {
		return err
	}
	if w.bySSH() {
		if _, err := w.listedHosts(); err != nil {
			return err
		}
	}
	w.options, err = sel.options()
	w.inspector = inspect.New(w.options)
	return err
}

func (w *watched) jobs(ctx context.Context, pid int) ([]watchdog.Job, error) {
	finder, err := scan(w.inspector)
	if err != nil {
		return nil, err
	}
	job, err := finder.Of(pid)
	found := []discover.Job{job}
	if several, ok := errors.AsType[*discover.AmbiguousError](err); ok {
		found = several.Jobs
	} else if err != nil {
		return nil, err
	}
	notAllHere := slices.ContainsFunc(found, func(job discover.Job) bool {
		return len(job.Ranks)+len(job.Exited) < job.Size || job.Ranks[0].Number == discover.NoRank
	})
	if launchers := finder.Launchers(pid); len(launchers) > 0 && notAllHere {
		if spread, err := w.spread(ctx, launchers); len(spread) > 0 || err != nil {
			return spread, err
		}
		// A launcher whose ranks have yet to start is no job.
		found = slices.DeleteFunc(found, func(job discover.Job) bool { return job.Ranks[0].Number == discover.NoRank && !finder.HasRuntime(&job) })
	}
	list := make([]watchdog.Job, len(found))
	for i, job := range found {
		// A launcher that the command did not start, such as a scheduler's daemon, is not ours to end.
		if list[i].Reader = (localJob{w.inspector, jobMembers(job)}); finder.Descends(job.Launcher, pid) {
			list[i].PIDs = []int{job.Launcher}
		}
		for _, rank := range job.Ranks {
			if finder.Descends(rank.PID, pid) {
				list[i].PIDs = append(list[i].PIDs, rank.PID)
			}
		}
	}
	return list, nil
}

func (w *watched) spread(ctx context.Context, launchers []int) ([]watchdog.Job, error) {
	if len(w.known) >= len(launchers) && slices.Equal(launchers, w.launchers) {
		return w.known, nil
	}
	w.launchers, w.known = launchers, nil
	for _, where := range w.places(ctx, launchers) {
		c, err := w.connect(ctx, &where, w.options)
		if err != nil {
			return nil, err
		}
		c.Progress, c.Warn = func(int, int) {}, w.warnOnce
		found, err := c.Jobs(ctx)
		if err != nil {
			return nil, err
		}
		for _, job := range found {
			if job.Run == w.mark && job.Claim != withoutRuntime {
				one := &remoteJob{*c, w}
				one.Job = job.Key
				w.known = append(w.known, watchdog.Job{Name: job.Key, PIDs: launchers, Reader: one})
			}
		}
	}
	return w.known, nil
}

// warnOnce is silent about a job that has ended during the look.
func (w *watched) warnOnce(text string) {
	if slices.ContainsFunc(w.launchers, func(pid int) bool {
		_, alive := procfs.LivingThread(pid)
		return alive
	}) {
		w.sayOnce(text)
	}
}

func (w *watched) sayOnce(text string) {
	if !w.warned[text] {
		w.warned[text] = true
		w.say("warning: " + text)
	}
}

// places says where the launchers' ranks can be: on the nodes that were given, in the
// allocation around this command, on the hosts of their own arguments, or in an allocation that they asked for.
func (w *watched) places(ctx context.Context, launchers []int) (found []remote) {
	where := w.remote
	if where.slurm = os.Getenv("SLURM_JOB_ID"); where.wanted() {
		return []remote{where}
	}
	for _, pid := range launchers {
		if words, _ := procfs.Strings(pid, "cmdline"); len(words) > 0 && !strings.HasSuffix(words[0], "srun") {
			where.hosts = append(where.hosts, hostlist.FromLauncher(procfs.Path(pid, "cwd"), words)...)
		}
	}
	if len(where.hosts) > 0 {
		return []remote{where}
	}
	for _, allocation := range w.ownAllocations(ctx, &where) {
		if slices.ContainsFunc(launchers, func(pid int) bool {
			session, _ := unix.Getsid(pid)
			return session == allocation.Session
		}) {
			where.slurm = allocation.ID
			found = append(found, where)
		}
	}
	return found
}
