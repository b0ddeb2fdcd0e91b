package headers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const prologue = "#define _GNU_SOURCE 1\n#include <dlfcn.h>\n"

// epilogue asks the loader which library the compiler's wrapper links. Its argument is the anchor.
const epilogue = `
int main(void) {
  Dl_info library;
  void *volatile anchor = (void *)%s;
  if (dladdr(anchor, &library)) printf("library %%s\n", library.dli_fname);
  print_layout();
  return 0;
}
`

// entryMark starts the format of each printf that prints an entry.
const entryMark = `"entry `

// compile builds the program. While the compiler blames lines that print an entry, it drops them and tries again.
func (p Probe) compile(ctx context.Context, compiler string, flags []string, program string) error {
	const shownOutput = 2000
	source := program + ".c"
	args := slices.Concat([]string{"-w", "-fPIE", "-pie", "-o", program, source, "-ldl"}, p.Flags, flags)
	lines := strings.Split(prologue+p.Source+fmt.Sprintf(epilogue, p.Anchor), "\n")
	for {
		if err := os.WriteFile(source, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
			return err
		}
		output, compiled, err := runCompiler(ctx, compiler, args)
		if compiled || err != nil {
			return err
		}
		blamed := blamedEntries(output, lines)
		if len(blamed) == 0 {
			shown := strings.TrimSpace(output[:min(len(output), shownOutput)])
			return fmt.Errorf("%s cannot compile the layout probe:\n%s", compiler, shown)
		}
		for _, i := range blamed {
			if strings.Contains(lines[i], entryMark+p.Essential+" ") {
				return fmt.Errorf(
					"%s does not find the internal headers of %s. Point at a configured source tree with --cflags",
					compiler, p.Runtime)
			}
			lines[i] = ""
		}
	}
}

// runCompiler gives an error only for a compiler that cannot be started.
func runCompiler(ctx context.Context, compiler string, args []string) (output string, compiled bool, err error) {
	command := exec.CommandContext(ctx, compiler, args...)
	// blamedLine needs messages in English.
	command.Env = append(os.Environ(), "LC_ALL=C")
	printed, err := command.CombinedOutput()
	if _, hasRun := errors.AsType[*exec.ExitError](err); err != nil && !hasRun {
		return "", false, fmt.Errorf("cannot run the compiler: %w. Name it with --mpicc", err)
	}
	return string(printed), err == nil, nil
}

// blamedLine matches "probe.c:12:3: error" and "probe.c(12): error".
var blamedLine = regexp.MustCompile(`probe\.c[:(](\d+)[^\n]*error`)

// blamedEntries gives the indexes of the lines that print an entry, and in which the compiler has found an error.
func blamedEntries(output string, lines []string) []int {
	var blamed []int
	for _, match := range blamedLine.FindAllStringSubmatch(output, -1) {
		number, _ := strconv.Atoi(match[1])
		i := number - 1
		if i >= 0 && i < len(lines) && strings.Contains(lines[i], entryMark) {
			blamed = append(blamed, i)
		}
	}
	return blamed
}
