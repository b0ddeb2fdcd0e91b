package headers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/layout"
)

func TestOnlyErrorsInLinesThatPrintAnEntryAreBlamed(t *testing.T) {
	lines := []string{`#include "a.h"`, `printf("entry a");`, `printf("entry b");`, `printf("entry c");`}
	output := `/tmp/x/probe.c:1:10: fatal error: a.h: No such file or directory
/tmp/x/probe.c:2:31: error: 'a' undeclared
/tmp/x/probe.c:3:5: note: in expansion of macro 'offsetof'
/tmp/x/probe.c(4): error: identifier "c" is undefined
/tmp/x/probe.c:99:1: error: expected declaration`
	if diff := cmp.Diff([]int{1, 3}, blamedEntries(output, lines)); diff != "" {
		t.Error(diff)
	}
}

func TestOutputBecomesATableForTheLibraryBehindALink(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(t.TempDir(), "libmpi.so")
	if err := os.Symlink(self, link); err != nil {
		t.Fatal(err)
	}
	table, err := Probe{}.parse("a warning\nlibrary " + link + "\nentry t.member 16 4 0\nentry LIMIT 0 0 14\n")
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]layout.Entry{
		"t.member": {Offset: 16, Size: 4, Source: layout.FromHeaders, Basis: layout.Measured},
		"LIMIT":    {Value: 14, Source: layout.FromHeaders, Basis: layout.Measured},
	}
	if diff := cmp.Diff(want, table.Entries); diff != "" {
		t.Error(diff)
	}
	if table.Library != filepath.Base(self) || table.Identity == "" {
		t.Errorf("the table is for %q, with the identity %q", table.Library, table.Identity)
	}
}

func TestOutputWithoutALibraryIsRefused(t *testing.T) {
	_, err := Probe{}.parse("entry t 0 8 0\n")
	if err == nil || !strings.Contains(err.Error(), "could not find the library") {
		t.Errorf("the error is %v", err)
	}
}

func TestAMissingCompilerIsNamedAsTheCause(t *testing.T) {
	_, err := Probe{}.Run(t.Context(), filepath.Join(t.TempDir(), "mpicc"), nil)
	if err == nil || !strings.Contains(err.Error(), "cannot run the compiler") {
		t.Errorf("the error is %v", err)
	}
}
