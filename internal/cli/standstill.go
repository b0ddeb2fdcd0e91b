package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/monitor/watch"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// addWatchFlag adds nothing inside a debugger, which holds its processes still.
func (a *app) addWatchFlag(flags *pflag.FlagSet, sel *selection) {
	if a.debugger == nil {
		flags.Var(durationFlag{&sel.watchFor}, "for", "watch this long, and say for how long each rank has stood still")
	}
}

func (sel *selection) checkWatch(targets job.Targets) error {
	if sel.sampling.Duration > 0 && targets.HasFiles() {
		return usageErrorf("--for samples a running job, but cores and snapshots do not change. " +
			"To show the samples of `rankscope capture --for`, use --sampled")
	}
	if sel.watchFor > 0 && targets.HasFiles() {
		return usageErrorf("--for watches a running job, but cores and snapshots do not change. Leave it out. " +
			"To save a watch, use `rankscope capture --for`")
	}
	return nil
}

// watchStandstill gives the passes for a verdict, at the end of a watch.
func (a *app) watchStandstill(
	ctx context.Context, query *job.Query, duration time.Duration,
) (*snapshot.Snapshot, error) {
	defer a.clearProgress()
	showTime := func(elapsed time.Duration) {
		watched := int(elapsed.Seconds())
		a.showProgress(fmt.Sprintf("watched %d s of %s; Ctrl-C ends it", watched, brief.Duration(duration)))
	}
	query.Options.Usage = true
	query.Options.Load = true
	var taken *snapshot.Snapshot
	err := query.WithSampler(ctx, func(sampler job.Sampler) (err error) {
		standstill := &watch.Standstill{Job: sampler, Duration: duration, OnWait: showTime}
		taken, err = standstill.Run(ctx)
		return err
	})
	return taken, err
}
