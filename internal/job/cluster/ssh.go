package cluster

import (
	"context"
	"os"
	"os/exec"
	"strings"
)

// Transport starts a script on nodes.
type Transport interface {
	command(ctx context.Context, nodes []string, script string) *exec.Cmd
	// label is a shell word for a node's own name, if one command can reach many. Otherwise it is empty.
	label() string
}

// SSH uses the user's own ssh and its configuration.
type SSH struct{}

func (SSH) label() string { return "" }

func (SSH) command(ctx context.Context, nodes []string, script string) *exec.Cmd {
	// Launchers do not log in to their own node either, so that may not be allowed.
	if own, _ := os.Hostname(); nodes[0] == "localhost" || strings.EqualFold(nodes[0], own) {
		return exec.CommandContext(ctx, "sh", "-c", script)
	}
	// Nobody could answer the prompts of many logins at once.
	return exec.CommandContext(ctx, "ssh", "-T", "-o", "BatchMode=yes", "-o", "ClearAllForwardings=yes", "--", nodes[0], "sh -c '"+script+"'")
}
