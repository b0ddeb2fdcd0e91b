package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func (a *app) captureCommand() *cobra.Command {
	sel := newSelection(passesForVerdict)
	var output string
	command := &cobra.Command{
		Use:   "capture -o FILE",
		Short: "Save a snapshot that every other command reads",
		Long: `Save a snapshot of a job, so that the job can be ended. It holds no message
payloads, no raw memory and, without --locals, no variables. So it is safe to
attach to a ticket.`,
		RunE: a.action(func(ctx context.Context, args []string) error {
			return a.capture(ctx, sel, args, output)
		}),
	}
	// A debugger takes no files as targets.
	if a.debugger == nil {
		command.Long += "\n\n`rankscope capture OLD -o NEW` converts a snapshot of an older format to the current one."
	}
	a.addTargets(command, sel)
	a.addWatchFlag(command.Flags(), sel)
	sel.addLinesFlag(command.Flags())
	sel.addLocalsFlag(command.Flags(), "also save")
	addOutputFlag(command.Flags(), &output, outputHelp)
	return command
}

func (a *app) capture(ctx context.Context, sel *selection, args []string, output string) error {
	if err := checkOutput(output); err != nil {
		return err
	}
	if output == stdoutPath && a.debugger != nil {
		return usageErrorf("a debugger shows only text. Name a file with -o")
	}
	s, err := a.readJob(ctx, sel, args)
	if err != nil {
		return err
	}
	if sel.ranks.set != nil {
		keepOnlyRanks(s, &sel.ranks)
	}
	if !sel.locals {
		dropVariables(s)
	}
	a.warnOfProblems(s)

	if output == stdoutPath {
		return s.Write(a.stdout)
	}
	if err := s.Save(output); err != nil {
		return err
	}
	if a.wantsJSON() {
		return json.Capture(a.stdout, s, output)
	}
	return text.Capture(a.stdout, s, output)
}

// dropVariables is for a target that is itself a snapshot with variables. They are saved again only on request.
func dropVariables(s *snapshot.Snapshot) {
	for _, pass := range s.Passes {
		for i := range pass.Processes {
			pass.Processes[i].Variables = nil
		}
	}
}

func keepOnlyRanks(s *snapshot.Snapshot, ranks *ranksFlag) {
	for i := range s.Passes {
		pass := &s.Passes[i]
		pass.Processes = slices.DeleteFunc(pass.Processes, func(p snapshot.Process) bool { return !ranks.includes(p) })
		pass.Reach = snapshot.NamedProcesses
	}
	if s.Profile != nil {
		s.Profile.Processes = slices.DeleteFunc(s.Profile.Processes, func(profiled snapshot.Profiled) bool {
			isIt := func(p snapshot.Process) bool { return p.PID == profiled.PID && p.Host == profiled.Host }
			return !slices.ContainsFunc(s.Latest(), isIt)
		})
	}
	if s.Watch != nil {
		s.Watch.Processes = view.Options{Ranks: ranks.set}.ListedWatched(s.Watch)
	}
}
