// Package headercheck lets a test hold an assumed layout against the runtime's own headers.
package headercheck

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/layout"
)

// Compare fails the test unless the C compiler gives each structure and member the place that its entry says.
// The prologue is C source that declares the types, and the flags are the compiler's.
func Compare(t *testing.T, entries map[string]layout.Entry, prologue string, flags ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a compiler")
	}
	testjob.Need(t, "gcc")
	if len(entries) == 0 {
		t.Fatal("there are no entries to compare")
	}
	compiler := exec.Command("gcc", append([]string{"-fsyntax-only", "-w", "-xc", "-"}, flags...)...)
	compiler.Stdin = strings.NewReader(prologue + "\n#include <stddef.h>\n" + assertions(entries))
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Errorf("the headers disagree (%v):\n%s", err, output)
	}
}

func assertions(entries map[string]layout.Entry) string {
	var source strings.Builder
	assertEqual := func(expression string, value int64) {
		fmt.Fprintf(&source, "_Static_assert(%[1]s == %[2]d, \"%[1]s is not %[2]d\");\n", expression, value)
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[name]
		typeName, member, isMember := strings.Cut(name, ".")
		if isMember {
			assertEqual(fmt.Sprintf("offsetof(%s, %s)", typeName, member), entry.Offset)
			assertEqual(fmt.Sprintf("sizeof(((%s *)0)->%s)", typeName, member), entry.Size)
		} else {
			assertEqual(fmt.Sprintf("sizeof(%s)", typeName), entry.Size)
		}
	}
	return source.String()
}
