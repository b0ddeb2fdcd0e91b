package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/job/cluster"
)

func (a *app) agentCommand() *cobra.Command {
	command := &cobra.Command{
		Use:    cluster.AgentCommand + " MARK NODE REQUEST",
		Short:  "Answer the rankscope that has started this one",
		Hidden: true,
		Args:   cobra.ExactArgs(3),
		RunE: a.action(func(ctx context.Context, args []string) error {
			arguments := cluster.AgentArguments{Marker: args[0], Node: args[1], Request: args[2]}
			return cluster.Serve(ctx, arguments, a.stdin, a.stdout, cluster.InWorker)
		}),
	}
	command.AddCommand(&cobra.Command{
		Use:    cluster.WorkerCommand,
		Short:  "Do the work of one request",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			return cluster.DoWork(ctx, a.stdin, a.stdout, job.Answer)
		}),
	})
	return command
}
