package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func (a *app) jobsCommand() *cobra.Command {
	nodes := defaultNodes()
	command := &cobra.Command{
		Use:   "jobs",
		Short: "List the parallel jobs on this node and in Slurm, or those on other nodes",
		Args:  cobra.NoArgs,
		RunE:  a.action(func(ctx context.Context, _ []string) error { return a.listJobs(ctx, nodes) }),
	}
	addNodeFlags(command.Flags(), &nodes)
	return command
}

func (a *app) listJobs(ctx context.Context, nodes job.Nodes) error {
	if err := checkNodeFlags(nodes, nil); err != nil {
		return err
	}
	listing, err := job.List(ctx, nodes, a)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return json.Jobs(a.stdout, jobRows(listing), allocationRows(listing))
	}
	return printListing(a.stdout, listing, a.textOptions())
}

// messageWithChoices adds the list of jobs to an error that asks for one of them.
func messageWithChoices(err error) string {
	ambiguous, ok := errors.AsType[*job.AmbiguousError](err)
	if !ok {
		return err.Error()
	}
	var choices strings.Builder
	_ = printListing(&choices, ambiguous.Choices, view.Options{})
	return err.Error() + ":\n" + choices.String()
}

func printListing(w io.Writer, listing job.Listing, options view.Options) error {
	if listing.Remote {
		return text.RemoteJobs(w, jobRows(listing), options)
	}
	return text.Jobs(w, jobRows(listing), allocationRows(listing), options)
}

func jobRows(listing job.Listing) []view.Job {
	var rows []view.Job
	for _, summary := range listing.Jobs {
		row := view.Job{
			PID:       nilIfZero(summary.PID),
			Name:      nilIfZero(summary.Name),
			SlurmStep: nilIfZero(summary.SlurmStep),
			User:      summary.User,
			Command:   summary.Command,
			Size:      nilIfZero(summary.Size),
		}
		for _, rank := range summary.Ranks {
			process := view.JobProcess{Rank: rank.Rank, PID: rank.PID, Host: rank.Host}
			isItsWorld := func(world snapshot.World) bool { return world.Name == rank.World.Name }
			if number := slices.IndexFunc(summary.Worlds, isItsWorld); number >= 0 {
				process.World = &number
			}
			row.Processes = append(row.Processes, process)
		}
		for number, world := range summary.Worlds {
			row.Worlds = append(row.Worlds, view.NewWorld(number, world))
		}
		rows = append(rows, row)
	}
	return rows
}

func allocationRows(listing job.Listing) []view.SlurmJob {
	var rows []view.SlurmJob
	for _, allocation := range listing.Allocations {
		rows = append(rows, view.SlurmJob{
			ID:    allocation.DisplayID,
			User:  allocation.User,
			Name:  allocation.Name,
			Nodes: allocation.NodeList,
		})
	}
	return rows
}

// nilIfZero makes an unknown value null in JSON.
func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
