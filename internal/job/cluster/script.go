package cluster

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
)

// AgentCommand is the hidden command that runs on each node.
const AgentCommand = "agent"

// program is this very binary.
type program struct {
	path, sum string
	content   []byte
}

func readProgram() (*program, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile("/proc/self/exe")
	return &program{path, fmt.Sprintf("%x", sha256.Sum256(content)), content}, err
}

// The scripts are one line without single quotes or "!", so that any login shell
// passes them on to sh. Nothing in them comes from the user but in base64.

// startScript runs the binary at its own path, if the node has the same one there.
func (p *program) startScript(mark, node, request string) string {
	return strings.Join([]string{
		fmt.Sprintf(`p=$(echo %s | base64 -d)`, base64.StdEncoding.EncodeToString([]byte(p.path))),
		`[ -x "$p" ] && ` + p.runIfSame(`"$p"`, mark, node, request),
		fmt.Sprintf(`echo %s %s %s - .`, mark, node, kindAbsent),
	}, "; ")
}

// shipScript takes the binary from its input. The copy has no name by then, so nothing is ever left behind.
func (p *program) shipScript(mark, node, request string) string {
	return strings.Join([]string{
		`for d in "${TMPDIR:-/tmp}" /tmp /dev/shm "$HOME"; do f=$(mktemp "$d/rankscope.XXXXXX" 2>/dev/null) && chmod 700 "$f" && [ -x "$f" ] && break; rm -f "$f"; f=; done`,
		`[ -n "$f" ] || { echo no folder there can hold a program >&2; exit 1; }`,
		`exec 3<"$f" 4>"$f"; rm -f "$f"`,
		fmt.Sprintf(`head -c %d >&4; exec 4>&-`, len(p.content)),
		p.runIfSame("/proc/self/fd/3", mark, node, request),
		`echo rankscope could not be copied there >&2; exit 1`,
	}, "; ")
}

func (p *program) runIfSame(path, mark, node, request string) string {
	return fmt.Sprintf(`[ "$(sha256sum <%s)" = "%s  -" ] && exec %[1]s %[3]s %s %s %s`, path, p.sum, AgentCommand, mark, node, request)
}
