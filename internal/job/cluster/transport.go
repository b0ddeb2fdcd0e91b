package cluster

import (
	"context"
	"os/exec"
)

// Transport starts a shell script on nodes. It is [SSH] or an [Allocation].
type Transport interface {
	// command gets a single node, unless the transport reaches many.
	command(ctx context.Context, nodes []string, script string) *exec.Cmd
	reachesManyNodes() bool
	// nodeNameWord is the shell word by which the script names its node in the answer.
	nodeNameWord() string
}
