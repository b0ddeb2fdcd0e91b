package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// jobView is a command that reads a job and prints something about it.
type jobView struct {
	*selection
	options view.Options
	// allHelp says what --all adds.
	allHelp string
	show    func(*snapshot.Snapshot, view.Options) error
}

// setUpView gives a command the flags and the work of a view.
func (a *app) setUpView(command *cobra.Command, v *jobView) {
	a.addTargets(command, v.selection)
	command.Flags().BoolVarP(&v.options.All, "all", "a", false, v.allHelp)
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		s, err := a.readJob(ctx, v.selection, args)
		if err != nil {
			return err
		}
		a.warnOfProblems(s)
		v.options.Ranks = v.ranks.set
		v.options.Locals = v.locals
		v.options.Colour = takesColour(a.stdout)
		return v.show(s, v.options)
	})
}

func (a *app) queuesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "queues",
		Short: "Show pending sends, receives and unexpected messages",
		Long: `Show each rank's pending sends, its receives in the order in which they match, and
the messages that came before a receive for them. Peers are world ranks.`,
	}
	v := &jobView{
		selection: newSelection(onePass),
		allHelp:   "show every entry with its buffer, and the communicators",
		show:      a.showQueues,
	}
	v.lines = inspect.NoLines
	a.setUpView(command, v)
	command.Flags().BoolVar(&v.options.Internal, "internal", false,
		"also show the library's own requests, such as the steps of collectives")
	return command
}

func (a *app) showQueues(s *snapshot.Snapshot, options view.Options) error {
	if err := requireMPI(s); err != nil {
		return err
	}
	if a.wantsJSON() {
		return json.Queues(a.stdout, s, options)
	}
	return text.Queues(a.stdout, s, options)
}

func requireMPI(s *snapshot.Snapshot) error {
	if slices.ContainsFunc(s.Latest(), func(p snapshot.Process) bool { return p.MPI != nil }) {
		return nil
	}
	first := s.Latest()[0]
	process := fmt.Sprintf("pid %d (%s)", first.PID, first.Command)
	if len(first.Problems) > 0 {
		return fmt.Errorf("no MPI library could be read in %s: %s", process, first.Problems[0])
	}
	return fmt.Errorf("%s has no MPI library loaded. `rankscope jobs` lists the MPI jobs on this node", process)
}

func (a *app) threadsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "threads",
		Short: "Show OpenMP threads, teams, tasks, locks and control variables",
		Long:  "Show what every OpenMP thread is doing, as a tree of regions, threads and tasks.",
	}
	a.setUpView(command, &jobView{
		selection: newSelection(onePass),
		allHelp:   "list each thread with its control variables, and OpenMP's environment variables",
		show:      a.showThreads,
	})
	return command
}

func (a *app) showThreads(s *snapshot.Snapshot, options view.Options) error {
	if a.wantsJSON() {
		return json.Threads(a.stdout, s, options)
	}
	return text.Threads(a.stdout, s, options)
}
