package freezer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACgroupIsFoundThroughItsMount(t *testing.T) {
	top := t.TempDir()
	for name, text := range map[string]string{
		"v1/thawed/freezer.state":   "THAWED\n",
		"v1/frozen/freezer.state":   "FROZEN\n",
		"v1/freezing/freezer.state": "FREEZING\n",
		"v2/thawed/cgroup.freeze":   "0\n",
		"v2/thawed/cgroup.events":   "populated 1\nfrozen 0\n",
		"v2/asked/cgroup.freeze":    "1\n",
		"v2/done/cgroup.events":     "populated 1\nfrozen 1\n",
	} {
		path := filepath.Join(top, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const mountinfo = `30 20 0:26 /container TOP/v1 rw shared:4 - cgroup cgroup rw,cpu,freezer
31 20 0:27 / TOP/v2 rw - cgroup2 cgroup2 rw
`
	mounted := parseMounts(strings.ReplaceAll(mountinfo, "TOP", top))
	for memberships, want := range map[string]bool{
		"6:cpu,freezer:/container/thawed\n0::/thawed\n": false,
		"6:cpu,freezer:/container/frozen\n0::/thawed\n": true,
		"6:cpu,freezer:/container/freezing\n":           true,
		"6:cpu,freezer:/frozen\n":                       false,
		"4:memory:/container/frozen\n":                  false,
		"0::/asked/step/task\n":                         true,
		"0::/done\n":                                    true,
		"":                                              false,
	} {
		if got := mounted.freeze(memberships); got != want {
			t.Errorf("%q: frozen is %v", memberships, got)
		}
	}
}
