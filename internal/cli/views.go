package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// view is a command that reads a job and prints something about it.
type view struct {
	selection
	options render.Options
}

func (a *app) viewCommand(command *cobra.Command, v *view, allHelp string, show func(*snapshot.Snapshot) error, moreFormats ...string) *cobra.Command {
	a.takeTargets(command, &v.selection)
	command.Flags().BoolVarP(&v.options.All, "all", "a", false, allHelp)
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		s, err := a.read(ctx, &v.selection, args)
		if err != nil {
			return err
		}
		v.options.Ranks, v.options.Colour = v.ranks.Set, a.colour()
		return show(s)
	}, moreFormats...)
	return command
}

type printer func(io.Writer, *snapshot.Snapshot, render.Options) error

func (a *app) print(s *snapshot.Snapshot, v *view, text, json printer) error {
	if a.json() {
		return json(a.stdout, s, v.options)
	}
	return text(a.stdout, s, v.options)
}

func (a *app) whyCommand() *cobra.Command {
	v := &view{selection: selection{overTime: true}}
	return a.viewCommand(&cobra.Command{
		Use: "why", Short: "Say why a job hangs, and where to look",
		Long: `Say whether a job is deadlocked, stalled or running, and which ranks are to blame.
The exit status is 3 for a deadlock, and 4 if no verdict is possible.`,
		Example: "  rankscope why\n  rankscope why 41877\n  rankscope why cores/\n  rankscope why --format dot | dot -Tsvg >hang.svg",
	}, v, "give every distinct wait its own row", func(s *snapshot.Snapshot) error { return a.explain(s, v.options) }, "dot")
}

func (a *app) explain(s *snapshot.Snapshot, options render.Options) error {
	report := diagnose.Explain(s)
	if err := requireMPI(s); err != nil && s.Latest()[0].OpenMP == nil && len(report.Findings) == 0 {
		a.say("warning: " + err.Error())
	}
	for i, finding := range report.Findings {
		if a.debugger != nil && finding.Kind == diagnose.Incomplete && len(s.MissingRanks()) > 0 {
			report.Findings[i].Advice = "Only the debugger's own processes are read. Attach it to the other ranks too, or detach it and run `rankscope why` in a shell."
		}
	}
	a.status = map[diagnose.Verdict]int{diagnose.Deadlock: statusDeadlock, diagnose.Unknown: statusNoVerdict}[report.Verdict]
	return a.printVerdict(a.stdout, s, report, options)
}

func (a *app) printVerdict(w io.Writer, s *snapshot.Snapshot, report *diagnose.Report, options render.Options) error {
	switch a.format {
	case "json":
		return render.WhyJSON(w, s, report, options)
	case "dot":
		return render.WhyDot(w, s, report, options)
	}
	return render.WhyText(w, s, report, options)
}

func (a *app) queuesCommand() *cobra.Command {
	v := &view{selection: selection{lines: inspect.NoLines}}
	command := a.viewCommand(&cobra.Command{
		Use: "queues", Short: "Show pending sends, receives and unexpected messages",
		Long: `Show each rank's pending sends, its receives in the order in which they match, and
the messages that came before a receive for them. Peers are world ranks.`,
	}, v, "show every entry with its buffer, and the communicators", func(s *snapshot.Snapshot) error {
		if err := requireMPI(s); err != nil {
			return err
		}
		return a.print(s, v, render.QueuesText, render.QueuesJSON)
	})
	command.Flags().BoolVar(&v.options.Internal, "internal", false, "also show the library's own requests, such as the steps of collectives")
	return command
}

func requireMPI(s *snapshot.Snapshot) error {
	if slices.ContainsFunc(s.Latest(), func(p snapshot.Process) bool { return p.MPI != nil }) {
		return nil
	}
	p := s.Latest()[0]
	if len(p.Problems) > 0 {
		return fmt.Errorf("no MPI library could be read in pid %d (%s): %s", p.PID, p.Command, p.Problems[0])
	}
	return fmt.Errorf("pid %d (%s) has no MPI library loaded. `rankscope jobs` lists the MPI jobs on this node", p.PID, p.Command)
}

func (a *app) threadsCommand() *cobra.Command {
	v := &view{}
	return a.viewCommand(&cobra.Command{
		Use: "threads", Short: "Show OpenMP threads, teams, tasks, locks and control variables",
		Long: "Show what every OpenMP thread is doing, as a tree of regions, threads and tasks.",
	}, v, "list each thread with its control variables, and OpenMP's environment variables", func(s *snapshot.Snapshot) error {
		return a.print(s, v, render.ThreadsText, render.ThreadsJSON)
	})
}

func (a *app) stacksCommand() *cobra.Command {
	v := &view{}
	command := a.viewCommand(&cobra.Command{
		Use: "stacks", Short: "Show the stacks of all ranks, merged into one tree",
		Long: "Show the stacks of all ranks, merged into one tree from the outermost frame in.",
	}, v, "show the runtimes' frames and helper threads", func(s *snapshot.Snapshot) error {
		return a.print(s, v, render.StacksText, render.StacksJSON)
	})
	v.addLinesFlag(command)
	command.Flags().BoolVar(&v.options.Logical, "logical", false, "continue each OpenMP worker's stack into the thread that opened its region")
	return command
}

func (a *app) captureCommand() *cobra.Command {
	sel := &selection{overTime: true, readsOnlyListed: true}
	var output string
	command := &cobra.Command{
		Use: "capture -o FILE", Short: "Save a snapshot that every other command reads",
		Long: `Save a snapshot of a job, so that the job can be ended. It holds no message
payloads and no raw memory, and is safe to attach to a ticket.`,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if err := checkOutput(output); err != nil {
				return err
			}
			if output == "-" && a.debugger != nil {
				return usageError{errors.New("a debugger shows only text. Name a file with -o")}
			}
			s, err := a.read(ctx, sel, args)
			if err != nil {
				return err
			}
			return a.save(s, output)
		}),
	}
	a.takeTargets(command, sel)
	sel.addLinesFlag(command)
	command.Flags().StringVarP(&output, "output", "o", "", "`file` to write, or - for standard output")
	return command
}

func (a *app) save(s *snapshot.Snapshot, path string) error {
	if path == "-" {
		return s.Write(a.stdout)
	}
	if err := s.Save(path); err != nil {
		return err
	}
	if a.json() {
		return render.CaptureJSON(a.stdout, s, path)
	}
	return render.CaptureText(a.stdout, s, path)
}
