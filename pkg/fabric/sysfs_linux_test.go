package fabric

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/procfs/sysfs"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// makeSysfs writes files below class/infiniband, and returns the folder that stands for /sys.
func makeSysfs(t *testing.T, files map[string]string) string {
	t.Helper()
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

func TestCountersAgreeWithPrometheus(t *testing.T) {
	own := makeSysfs(t, map[string]string{
		"a/fw_ver":                                "1\n",
		"a/ports/1/state":                         "4: ACTIVE\n",
		"a/ports/1/phys_state":                    "5: LinkUp\n",
		"a/ports/1/rate":                          "2.5 Gb/sec (1X)\n",
		"a/ports/1/link_layer":                    "InfiniBand\n",
		"a/ports/1/counters/port_xmit_data":       "7\n",
		"a/ports/1/counters/link_downed":          "255",
		"a/ports/1/counters/symbol_error":         "N/A (no PMA)\n",
		"a/ports/1/counters_ext/port_rcv_data_64": "99999999999\n",
		"a/ports/1/hw_counters/out_of_buffer":     "3\n",
	})
	for _, root := range append(testjob.Public(t, "sysfs/*"), own) {
		t.Run(filepath.Base(root), func(t *testing.T) { compareWithPrometheus(t, root) })
	}
}

func compareWithPrometheus(t *testing.T, root string) {
	ports, err := Read(root)
	if err != nil {
		t.Fatal(err)
	}
	prometheus, err := sysfs.NewFS(root)
	if err != nil {
		t.Fatal(err)
	}
	devices, err := prometheus.InfiniBandClass()
	if err != nil {
		t.Fatal(err)
	}
	compared := 0
	for _, port := range ports {
		theirs := devices[port.Device].Ports[uint(port.Number)]
		compareAttributes(t, &port, theirs)
		compared += compareCounters(t, &port, theirs)
	}
	if compared < 4 {
		t.Errorf("only %d counters were compared", compared)
	}
}

func compareAttributes(t *testing.T, port *Port, theirs sysfs.InfiniBandPort) {
	want := []string{theirs.State, theirs.PhysState, theirs.LinkLayer}
	got := []string{port.State, port.PhysicalState, port.LinkLayer}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%v (-want +got):\n%s", port, diff)
	}
	if wantRate := float64(theirs.Rate) * 8; port.BitsPerSecond() != wantRate {
		t.Errorf("%v has %v bit/s, want %v", port, port.BitsPerSecond(), wantRate)
	}
}

// compareCounters holds the port against each counter that Prometheus has read, and returns their number.
func compareCounters(t *testing.T, port *Port, theirs sysfs.InfiniBandPort) int {
	want := prometheusCounters(theirs)
	got := map[string]uint64{}
	for _, counter := range port.Counters {
		name := prometheusName(counter.Name)
		_, wanted := want[name]
		if wanted && counter.Problem == "" {
			got[name] = counter.Value
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%v (-want +got):\n%s", port, diff)
	}
	return len(want)
}

// prometheusCounters gives the values by the names of their struct fields, in lower case.
func prometheusCounters(port sysfs.InfiniBandPort) map[string]uint64 {
	values := map[string]uint64{}
	for _, counters := range []reflect.Value{reflect.ValueOf(port.Counters), reflect.ValueOf(port.HwCounters)} {
		for field, value := range counters.Fields() {
			if !value.IsNil() && field.Name != "Lifespan" {
				values[strings.ToLower(field.Name)] = value.Elem().Uint()
			}
		}
	}
	return values
}

// prometheusName gives a counter's key in prometheusCounters.
func prometheusName(name string) string {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "")
	inExtendedFolder := strings.HasSuffix(name, "64") ||
		strings.HasPrefix(name, "port") && strings.Contains(name, "cast")
	if inExtendedFolder {
		return "legacy" + name
	}
	return name
}

func TestABadFileLosesOnlyItsValue(t *testing.T) {
	root := makeSysfs(t, map[string]string{
		"efa/ports/1/state":                     "4: ACTIVE",
		"efa/hw_counters/tx_bytes":              "\ufeff12\r\n",
		"efa/hw_counters/lifespan":              "10",
		"efa/hw_counters/Odd,Name":              "-1",
		"hfi/ports/10/counters/link_downed":     "255",
		"hfi/ports/2/counters/port_rcv_data":    "18446744073709551615",
		"hfi/ports/2/hw_counters/port_rcv_data": "4294967295",
	})
	danglingLink := filepath.Join(root, "class/infiniband/hfi/ports/10/counters/symbol_error")
	if err := os.Symlink("nowhere", danglingLink); err != nil {
		t.Fatal(err)
	}
	want := []Port{
		{Device: "efa", Number: 1, State: "ACTIVE", Counters: []Counter{
			{Name: "Odd,Name", Problem: `the file holds "-1"`, Vendor: true},
			{Name: "tx_bytes", Value: 12, Vendor: true},
		}},
		{Device: "hfi", Number: 2, Counters: []Counter{
			{Name: "hw_counters/port_rcv_data", Value: math.MaxUint32, Vendor: true},
			{Name: "port_rcv_data", Value: math.MaxUint64, Saturated: true},
		}},
		{Device: "hfi", Number: 10, Counters: []Counter{
			{Name: "link_downed", Value: 255, Saturated: true},
			{Name: "symbol_error", Problem: "no such file or directory"},
		}},
	}
	got, err := Read(root)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
	if sent := got[0].Sent(); sent == nil || sent.Name != "tx_bytes" {
		t.Errorf("the bytes sent come from %v, want the driver's tx_bytes", sent)
	}
}
