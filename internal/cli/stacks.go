package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/internal/profile"
	"github.com/rankscope/rankscope/internal/render/flame"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// stacksView is the command `stacks`.
type stacksView struct {
	*app
	jobView
	// showsSaved asks for the samples that a snapshot holds.
	showsSaved bool
}

func (a *app) stacksCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "stacks",
		Short: "Show the stacks of all ranks, merged into one tree",
		Long:  "Show the stacks of all ranks, merged into one tree from the outermost frame in.",
	}
	v := &stacksView{app: a}
	v.jobView = jobView{
		selection: newSelection(onePass),
		allHelp:   "show the runtimes' frames and helper threads",
		show:      v.showStacks,
	}
	flags := command.Flags()
	// A debugger holds its processes still.
	if a.debugger == nil {
		command.Long += "\nWith --for, each branch has its share of the time, and the end says what makes the job slow."
		command.Example = `  rankscope stacks --locals
  rankscope stacks --for 10s
  rankscope stacks --for 1m --format pprof > job.pprof`
		v.sampling.Interval = 100 * time.Millisecond
		flags.Var(durationFlag{&v.sampling.Duration}, "for", "sample this long, and show where the time goes")
		flags.Var(durationFlag{&v.sampling.Interval}, "interval", "mean time between those samples")
		flags.BoolVar(&v.showsSaved, "sampled", false, "show the samples that capture --for has saved in a snapshot")
	}
	a.setUpView(command, &v.jobView)
	v.addLinesFlag(flags)
	v.addLocalsFlag(flags, "show")
	flags.BoolVar(&v.options.Logical, "logical", false,
		"continue each OpenMP worker's stack into the thread that opened its region")
	command.PreRunE = func(*cobra.Command, []string) error {
		v.onlyStacks = v.sampling.Duration == 0
		return v.checkFlags(flags.Changed("interval"))
	}
	return command
}

func (v *stacksView) showsSamples() bool {
	return v.sampling.Duration > 0 || v.showsSaved || v.format == formatFolded || v.format == formatPprof
}

func (v *stacksView) checkFlags(hasInterval bool) error {
	switch {
	case hasInterval && v.sampling.Duration == 0:
		return errors.New("--interval needs --for")
	case v.locals && v.showsSamples():
		return errors.New("samples have no variables. Leave out --locals")
	case v.format == formatPprof && v.debugger != nil:
		return errors.New("a debugger shows only text. Use --format folded")
	case v.format == formatPprof && isTerminal(v.stdout):
		return errors.New("a profile for pprof is no text. Send it to a file, as with > job.pprof")
	default:
		return nil
	}
}

func (v *stacksView) showStacks(s *snapshot.Snapshot, options view.Options) error {
	switch {
	case v.showsSaved && s.Profile == nil:
		return errors.New("there are no saved samples. Name a snapshot of `rankscope capture --for`")
	case v.showsSamples():
		return v.showSamples(s.United(), options)
	case v.wantsJSON():
		return json.Stacks(v.stdout, s, options)
	default:
		return text.Stacks(v.stdout, s, options)
	}
}

// showSamples takes a job that was read once as one sample.
func (v *stacksView) showSamples(s *snapshot.Snapshot, options view.Options) error {
	samples := s.Profile
	if samples == nil {
		samples = profile.OfLastPass(s)
	}
	report := profile.Explain(s, samples)
	switch v.format {
	case formatFolded:
		return flame.Folded(v.stdout, report, options)
	case formatPprof:
		return flame.Pprof(v.stdout, report, options)
	case formatJSON:
		return json.Profile(v.stdout, s, report, options)
	default:
		return text.Profile(v.stdout, s, report, options)
	}
}

func (a *app) sampleStacks(
	ctx context.Context, query *job.Query, sampling cluster.Sampling,
) (*snapshot.Snapshot, error) {
	a.showProgress("sampling for " + brief.Duration(sampling.Duration))
	defer a.clearProgress()
	return query.Profile(ctx, sampling)
}
