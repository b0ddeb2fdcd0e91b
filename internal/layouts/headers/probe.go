// Package headers makes a layout by compiling and running a small program
// against a runtime's installed headers.
package headers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/layout"
)

// Probe is a reader's generated probe.
type Probe struct {
	Runtime string
	// Source defines print_layout.
	Source string
	// Flags are what the runtime's headers need to compile.
	Flags []string
	// Anchor is a function of the runtime's main library.
	Anchor string
	// Essential is an entry without which the probe has found no headers.
	Essential string
}

const prologue = "#define _GNU_SOURCE 1\n#include <dlfcn.h>\n"

// The main function asks the loader which library the compiler's wrapper links.
const epilogue = `
int main(void) {
  Dl_info library;
  void *volatile anchor = (void *)%[1]s;
  if (dladdr(anchor, &library)) printf("library %%s\n", library.dli_fname);
  print_layout();
  return 0;
}
`

// Run compiles the probe with a compiler and extra flags, and runs it. Entries
// that this build's headers lack are left out.
func (p Probe) Run(ctx context.Context, compiler string, flags []string) (layout.Table, error) {
	dir, err := os.MkdirTemp("", "rankscope-probe")
	if err != nil {
		return layout.Table{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program := filepath.Join(dir, "probe")
	if err := p.compile(ctx, compiler, flags, program); err != nil {
		return layout.Table{}, err
	}
	output, err := exec.CommandContext(ctx, program).CombinedOutput()
	if err != nil {
		return layout.Table{}, fmt.Errorf("the layout probe did not run: %w\n%s", err, output)
	}
	return p.parse(string(output))
}

var blamedLine = regexp.MustCompile(`(?m)probe\.c[:(](\d+)[^\n]*error`)

func (p Probe) compile(ctx context.Context, compiler string, flags []string, program string) error {
	lines := strings.Split(prologue+p.Source+fmt.Sprintf(epilogue, p.Anchor), "\n")
	args := append([]string{"-w", "-fPIE", "-pie", "-o", program, program + ".c", "-ldl"}, append(p.Flags, flags...)...)
	for {
		if err := os.WriteFile(program+".c", []byte(strings.Join(lines, "\n")), 0o600); err != nil {
			return err
		}
		command := exec.CommandContext(ctx, compiler, args...)
		command.Env = append(os.Environ(), "LC_ALL=C")
		output, err := command.CombinedOutput()
		if _, ran := errors.AsType[*exec.ExitError](err); !ran {
			if err != nil {
				return fmt.Errorf("cannot run the compiler: %w. Name it with --mpicc", err)
			}
			return nil
		}
		dropped := false
		for _, match := range blamedLine.FindAllSubmatch(output, -1) {
			number, _ := strconv.Atoi(string(match[1]))
			if number < 1 || number > len(lines) || !strings.Contains(lines[number-1], `"entry `) {
				continue
			}
			if strings.Contains(lines[number-1], `"entry `+p.Essential+" ") {
				return fmt.Errorf("%s does not find the internal headers of %s. Point at a configured source tree with --cflags", compiler, p.Runtime)
			}
			lines[number-1], dropped = "", true
		}
		if !dropped {
			return fmt.Errorf("%s cannot compile the layout probe:\n%s", compiler, strings.TrimSpace(string(output[:min(len(output), 2000)])))
		}
	}
}

func (p Probe) parse(output string) (layout.Table, error) {
	table := layout.Table{Runtime: p.Runtime, Entries: map[string]layout.Entry{}}
	for line := range strings.SplitSeq(output, "\n") {
		var name string
		entry := layout.Entry{Source: layout.FromHeaders}
		if _, err := fmt.Sscanf(line, "entry %s %d %d %d", &name, &entry.Offset, &entry.Size, &entry.Value); err == nil {
			table.Entries[name] = entry
		} else if path, ok := strings.CutPrefix(line, "library "); ok {
			if table.Library, table.Identity, err = identify(path); err != nil {
				return table, err
			}
		}
	}
	if table.Identity == "" {
		return table, errors.New("the layout probe could not find the library that it was linked with")
	}
	return table, nil
}

func identify(path string) (name, identity string, err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", "", err
	}
	handle, err := os.Open(path)
	if err != nil {
		return "", "", err
	}
	defer func() { _ = handle.Close() }()
	file, err := elffile.New(handle, path)
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", path, err)
	}
	return filepath.Base(path), file.Identity(), nil
}
