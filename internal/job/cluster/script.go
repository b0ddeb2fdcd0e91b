package cluster

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"runtime"
	"strings"
)

// binary is the file of this very program.
type binary struct {
	path    string
	sha256  string
	content []byte
}

func readOwnBinary() (*binary, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// The file at the path may have been replaced since this program started.
	content, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	return &binary{path: path, sha256: fmt.Sprintf("%x", sha256.Sum256(content)), content: content}, nil
}

// binaryOrigin says where a node gets the agent from.
type binaryOrigin int

const (
	installedBinary binaryOrigin = iota
	copiedBinary
)

// script starts the agent. It is one line without single quotes or "!", so that any
// login shell passes it on to sh. Nothing in it comes from the user but in base64.
func (b *binary) script(origin binaryOrigin, arguments AgentArguments) string {
	if origin == copiedBinary {
		return strings.Join(b.copyAndRun(arguments), "; ")
	}
	return strings.Join(b.runInstalled(arguments), "; ")
}

// runInstalled runs the binary at its own path, if the node has the same one there.
func (b *binary) runInstalled(arguments AgentArguments) []string {
	encodedPath := base64.StdEncoding.EncodeToString([]byte(b.path))
	return []string{
		fmt.Sprintf(`p=$(echo %s | base64 -d)`, encodedPath),
		`[ -x "$p" ] && ` + b.execIfSame(`"$p"`, arguments),
		fmt.Sprintf(`[ "$(uname -m)" = %s ] || %s`, ownMachine(), giveUp(arguments, lineOtherProcessor)),
		giveUp(arguments, lineNoBinary),
	}
}

// ownMachine is what `uname -m` prints where this program can run.
func ownMachine() string {
	switch runtime.GOARCH {
	case "amd64":
		return "x86_64"
	case "arm64":
		return "aarch64"
	default:
		return runtime.GOARCH
	}
}

// copyAndRun takes the binary from its input. The copy has no name by then, so nothing is ever left behind.
func (b *binary) copyAndRun(arguments AgentArguments) []string {
	return []string{
		// Find a folder that is writable and not mounted noexec.
		`for d in "${TMPDIR:-/tmp}" /tmp /dev/shm "$HOME"`,
		`do f=$(mktemp "$d/rankscope.XXXXXX" 2>/dev/null) && chmod 700 "$f" && [ -x "$f" ] && break`,
		`rm -f "$f"`,
		`f=`,
		`done`,
		`[ -n "$f" ] || ` + giveUp(arguments, lineNoFolder),
		// Keep the file only by two descriptors. The one for writing must be closed before the file can run.
		`exec 3<"$f" 4>"$f"`,
		`rm -f "$f"`,
		fmt.Sprintf(`head -c %d >&4`, len(b.content)),
		`exec 4>&-`,
		b.execIfSame("/proc/self/fd/3", arguments),
		giveUp(arguments, lineBadCopy),
	}
}

func (b *binary) execIfSame(path string, arguments AgentArguments) string {
	isSame := fmt.Sprintf(`[ "$(sha256sum <%s)" = "%s  -" ]`, path, b.sha256)
	agent := strings.Join([]string{path, AgentCommand, arguments.Marker, arguments.Node, arguments.Request}, " ")
	return isSame + " && exec " + agent
}

// giveUp says why in the answer, because the command goes on for as long as any other node's agent stays.
func giveUp(arguments AgentArguments, kind string) string {
	return fmt.Sprintf(`{ echo %s %s %s - %s; exit 0; }`, arguments.Marker, arguments.Node, kind, lineTerminator)
}
