package cluster

import (
	"context"
	"os/exec"
)

// Transport starts a shell script on nodes. It is [SSH] or an [Allocation].
type Transport interface {
	// batches sorts nodes into the largest groups that one command reaches.
	batches(nodes []string) [][]string
	// command gets nodes of one batch.
	command(ctx context.Context, nodes []string, script string) *exec.Cmd
	// nodeNameWord is the shell word by which the script names its node in the answer.
	nodeNameWord() string
	terms(ctx context.Context) terms
}

// terms say how a transport's commands are used.
type terms struct {
	// agentsStay has a command serve many rounds.
	agentsStay bool
	// mostCommands bounds those of all rounds together, unless it is 0.
	mostCommands int
}
