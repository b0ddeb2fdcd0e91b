package hostlist

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func writeHostfile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestListsAreExpanded(t *testing.T) {
	hostsOf := map[string]string{
		"n[08-10]":                  "n08 n09 n10",
		"n[1, 3-4]-ib, login N1-ib": "n1-ib n3-ib n4-ib login",
		"r[1-2]c[0-1]":              "r1c0 r1c1 r2c0 r2c1",
		"a:4,me@b.example:2,a":      "a me@b.example",
		"10.0.0.1:8,fd00::1":        "10.0.0.1 fd00::1",
	}
	for text, want := range hostsOf {
		got, err := Parse(text)
		if diff := cmp.Diff(strings.Fields(want), got); diff != "" {
			t.Errorf("%s gave the error %v and (-want +got):\n%s", text, err, diff)
		}
	}
}

func TestNoNameIsAnOptionOrShellSyntax(t *testing.T) {
	options := []string{"-oProxyCommand=x", "me@-x"}
	shellSyntax := []string{"a;b", "$(x)", "`x`", "a'b", "a|b", "fe80::1%$(x)"}
	badRanges := []string{"n[2-1]", "n[1", "n[]", "n[1-99999999]"}
	for _, text := range slices.Concat(options, shellSyntax, badRanges) {
		if hosts, err := Parse(text); err == nil {
			t.Errorf("%s gave %q", text, hosts)
		}
	}
}

func TestHostfilesAreReadAsPeopleWriteThem(t *testing.T) {
	files := map[string]string{
		"PBS":                    "n1\nn1\nn2",
		"Open MPI, from Windows": "\ufeff# cluster\r\nn1 slots=4 max_slots=8\r\n\r\n\tn2 slots = 2 # old\r\n",
		"MPICH, with CR":         "n1:4\rn2:4:ifhn=x\r",
		"Grid Engine":            "n1 4 all.q@n1 UNDEFINED\nn2 4 all.q@n2 UNDEFINED\n",
		"a range":                "n[1-2]\n",
		"one line":               "n1, n2\n",
		"one line with options":  "n1 slots=2, n2 slots=2",
		"one line with slots":    "n1 4 n2 4",
		"a rankfile":             "rank 0=n1 slot=0\nrank 1=n2 slot=0:1,3",
		"UTF-16":                 "\xff\xfen\x001\x00\n\x00n\x002\x00",
	}
	for name, text := range files {
		got, err := ReadFile(writeHostfile(t, text))
		if !slices.Equal(got, []string{"n1", "n2"}) {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
}

func TestABadHostfileGivesItsCause(t *testing.T) {
	causeOf := map[string]string{
		"n1\n-n2\n": "line 2",
		"# none\n":  "names no host",
	}
	for text, want := range causeOf {
		_, err := ReadFile(writeHostfile(t, text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q in it", text, err, want)
		}
	}
}

func TestOnlyTheLaunchersOwnOptionsNameHosts(t *testing.T) {
	folder := filepath.Dir(writeHostfile(t, "n1\nn2\n"))
	hostsOf := map[string]string{
		"mpirun -n 4 --mca plm_rsh_agent sh --host a:2,b:2 /bin/sh -H c": "a b",
		"mpirun -H a sh -hosts x : --host=b sh":                          "a b",
		"mpiexec -n 4 sh -H 100":                                         "",
		"mpiexec -f hosts sh":                                            "n1 n2",
	}
	for line, want := range hostsOf {
		got := strings.Join(FromLauncher(folder, strings.Fields(line)), " ")
		if got != want {
			t.Errorf("%s gave %q, want %q", line, got, want)
		}
	}
}

func FuzzHosts(f *testing.F) {
	const shellCharacters = " \t\r\n;&|$`'\"<>(){}*?\\"
	f.Add("r[1-2]c[08-10,3]-ib:4, me@b # note\r\nn1 slots=2")
	f.Fuzz(func(t *testing.T, text string) {
		fromList, _ := Parse(text)
		fromFile, _ := ReadFile(writeHostfile(t, text))
		for _, host := range slices.Concat(fromList, fromFile) {
			if host == "" || host[0] == '-' || strings.ContainsAny(host, shellCharacters) {
				t.Fatalf("%q was accepted", host)
			}
		}
	})
}
