package fabric

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/procfs/sysfs"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func tree(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, "class/infiniband", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// fieldName is a counter's name as prometheus/procfs spells it, in lower case.
func fieldName(name string) string {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "")
	if strings.HasSuffix(name, "64") || strings.HasPrefix(name, "port") && strings.Contains(name, "cast") {
		return "legacy" + name
	}
	return name
}

func TestCountersAgreeWithPrometheus(t *testing.T) {
	own := tree(t, map[string]string{
		"a/fw_ver": "1\n", "a/ports/1/state": "4: ACTIVE\n", "a/ports/1/phys_state": "5: LinkUp\n", "a/ports/1/rate": "2.5 Gb/sec (1X)\n", "a/ports/1/link_layer": "InfiniBand\n",
		"a/ports/1/counters/port_xmit_data": "7\n", "a/ports/1/counters/link_downed": "255", "a/ports/1/counters/symbol_error": "N/A (no PMA)\n",
		"a/ports/1/counters_ext/port_rcv_data_64": "99999999999\n", "a/ports/1/hw_counters/out_of_buffer": "3\n",
	})
	for _, root := range append(testjob.Public(t, "sysfs/*"), own) {
		ports, err := Read(root)
		peer, _ := sysfs.NewFS(root)
		devices, peerErr := peer.InfiniBandClass()
		if err != nil || peerErr != nil {
			t.Fatal(root, err, peerErr)
		}
		want, got := map[string]uint64{}, map[string]uint64{}
		for _, port := range ports {
			theirs := devices[port.Device].Ports[uint(port.Number)]
			if theirs.State != port.State || theirs.PhysState != port.PhysicalState || theirs.LinkLayer != port.LinkLayer || float64(theirs.Rate)*8 != port.BitsPerSecond() {
				t.Errorf("%s: %+v against %+v", root, port, theirs)
			}
			for _, counters := range []reflect.Value{reflect.ValueOf(theirs.Counters), reflect.ValueOf(theirs.HwCounters)} {
				for field, value := range counters.Fields() {
					if !value.IsNil() && field.Name != "Lifespan" {
						want[port.String()+strings.ToLower(field.Name)] = value.Elem().Uint()
					}
				}
			}
			for _, c := range port.Counters {
				if _, given := want[port.String()+fieldName(c.Name)]; given && c.Problem == "" {
					got[port.String()+fieldName(c.Name)] = c.Value
				}
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || len(want) < 4 {
			t.Errorf("%s, with %d values: %s", root, len(want), diff)
		}
		t.Logf("%s: %d ports, %d values", filepath.Base(root), len(ports), len(want))
	}
}

func TestABadFileLosesOnlyItsValue(t *testing.T) {
	root := tree(t, map[string]string{
		"efa/ports/1/state": "4: ACTIVE", "efa/hw_counters/tx_bytes": "\ufeff12\r\n", "efa/hw_counters/lifespan": "10", "efa/hw_counters/Odd,Name": "-1",
		"hfi/ports/10/counters/link_downed": "255", "hfi/ports/2/counters/port_rcv_data": "18446744073709551615", "hfi/ports/2/hw_counters/port_rcv_data": "4294967295",
	})
	if err := os.Symlink("nowhere", filepath.Join(root, "class/infiniband/hfi/ports/10/counters/symbol_error")); err != nil {
		t.Fatal(err)
	}
	want := []Port{
		{Device: "efa", Number: 1, State: "ACTIVE", Counters: []Counter{{Name: "Odd,Name", Problem: `the file holds "-1"`, Vendor: true}, {Name: "tx_bytes", Value: 12, Vendor: true}}},
		{Device: "hfi", Number: 2, Counters: []Counter{{Name: "hw_counters/port_rcv_data", Value: 1<<32 - 1, Vendor: true}, {Name: "port_rcv_data", Value: 1<<64 - 1, Saturated: true}}},
		{Device: "hfi", Number: 10, Counters: []Counter{{Name: "link_downed", Value: 255, Saturated: true}, {Name: "symbol_error", Problem: "no such file or directory"}}},
	}
	got, err := Read(root)
	if diff := cmp.Diff(want, got); diff != "" || got[0].Sent().Value != 12 {
		t.Errorf("%v: %s", err, diff)
	}
}
