package cluster

import (
	"context"
	"os"
	"os/exec"
	"strings"
)

// SSH uses the user's own ssh and its configuration.
type SSH struct{}

func (SSH) batches(nodes []string) [][]string { return oneByOne(nodes) }

// terms let no agent stay, so that the logins at one time are few.
func (SSH) terms(context.Context) terms { return terms{} }

// nodeNameWord can be any word, because each command has only one node.
func (SSH) nodeNameWord() string { return "here" }

func (SSH) command(ctx context.Context, nodes []string, script string) *exec.Cmd {
	node := nodes[0]
	// Launchers do not log in to their own node either, so that may not be allowed.
	if isThisNode(node) {
		return exec.CommandContext(ctx, "sh", "-c", script)
	}
	return exec.CommandContext(ctx, "ssh", "-T",
		// Nobody could answer the prompts of many logins at once.
		"-o", "BatchMode=yes",
		"-o", "ClearAllForwardings=yes",
		"--", node, "sh -c '"+script+"'")
}

func isThisNode(node string) bool {
	own, _ := os.Hostname()
	return node == "localhost" || strings.EqualFold(node, own)
}
