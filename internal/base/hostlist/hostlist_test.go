package hostlist

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestListsAreExpanded(t *testing.T) {
	for text, want := range map[string]string{
		"n[08-10]":                  "n08 n09 n10",
		"n[1, 3-4]-ib, login N1-ib": "n1-ib n3-ib n4-ib login",
		"r[1-2]c[0-1]":              "r1c0 r1c1 r2c0 r2c1",
		"a:4,me@b.example:2,a":      "a me@b.example",
		"10.0.0.1:8,fd00::1":        "10.0.0.1 fd00::1",
	} {
		got, err := Parse(text)
		if diff := cmp.Diff(strings.Fields(want), got); diff != "" {
			t.Errorf("%s: %v %s", text, err, diff)
		}
	}
}

func TestNoNameIsAnOptionOrShellSyntax(t *testing.T) {
	for _, text := range []string{"-oProxyCommand=x", "a;b", "$(x)", "`x`", "a'b", "me@-x", "a|b", "n[2-1]", "n[1", "n[]", "n[1-99999999]", "fe80::1%$(x)"} {
		if hosts, err := Parse(text); err == nil {
			t.Errorf("%s gave %q", text, hosts)
		}
	}
}

func TestHostfilesAreReadAsPeopleWriteThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hosts")
	read := func(text string) ([]string, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return ReadFile(path)
	}
	for _, text := range []string{
		"n1\nn1\nn2", "\ufeff# cluster\r\nn1 slots=4 max_slots=8\r\n\r\n\tn2 slots = 2 # old\r\n", "n1:4\rn2:4:ifhn=x\r",
		"n1 4 all.q@n1 UNDEFINED\nn2 4 all.q@n2 UNDEFINED\n", "n[1-2]\n", "n1, n2\n", "n1 slots=2, n2 slots=2", "n1 4 n2 4", "rank 0=n1 slot=0\nrank 1=n2 slot=0:1,3", "\xff\xfen\x001\x00\n\x00n\x002\x00",
	} {
		if got, err := read(text); !cmp.Equal([]string{"n1", "n2"}, got) {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{"n1\n-n2\n": "line 2", "# none\n": "names no host"} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestOnlyTheLaunchersOwnOptionsNameHosts(t *testing.T) {
	for line, want := range map[string]string{
		"mpirun -n 4 --mca plm_rsh_agent sh --host a:2,b:2 /bin/sh -H c": "a b",
		"mpirun -H a sh -hosts x : --host=b sh":                          "a b",
		"mpiexec -n 4 sh -H 100":                                         "",
	} {
		if got := strings.Join(FromLauncher(t.TempDir(), strings.Fields(line)), " "); got != want {
			t.Errorf("%s gave %q", line, got)
		}
	}
}

func FuzzHosts(f *testing.F) {
	f.Add("r[1-2]c[08-10,3]-ib:4, me@b # note\r\nn1 slots=2")
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "hosts")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		listed, _ := Parse(text)
		filed, _ := ReadFile(path)
		for _, host := range append(listed, filed...) {
			if host == "" || host[0] == '-' || strings.ContainsAny(host, " \t\r\n;&|$`'\"<>(){}*?\\") {
				t.Fatalf("%q was accepted", host)
			}
		}
	})
}
