package test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// sysfsTree is a /sys with one port.
type sysfsTree struct {
	t    *testing.T
	root string
}

func fakeSysfs(t *testing.T) sysfsTree {
	s := sysfsTree{t: t, root: t.TempDir()}
	s.write("state", "4: ACTIVE")
	s.write("phys_state", "5: LinkUp")
	s.write("link_layer", "InfiniBand")
	s.write("rate", "100 Gb/sec (4X EDR)")
	s.write("counters/port_xmit_data", "1000")
	s.write("counters/port_rcv_data", "4294967295")
	s.write("counters/port_rcv_errors", "0")
	s.write("counters/symbol_error", "N/A (no PMA)")
	return s
}

// write replaces a file of the port at once, as the kernel's seem to change.
func (s sysfsTree) write(name, text string) {
	path := filepath.Join(s.root, "class/infiniband/mlx5_0/ports/1", name)
	temporary := filepath.Join(s.root, "next")
	err := errors.Join(
		os.MkdirAll(filepath.Dir(path), 0o700),
		os.WriteFile(temporary, []byte(text+"\n"), 0o600),
		os.Rename(temporary, path),
	)
	if err != nil {
		s.t.Error(err)
	}
}

// keepRising counts as a 32-bit counter that wraps, by a step in each millisecond, until the test ends.
func (s sysfsTree) keepRising(name string, step uint32) {
	start := time.Now()
	s.write(name, "0")
	var writer sync.WaitGroup
	s.t.Cleanup(writer.Wait)
	writer.Go(func() {
		for s.t.Context().Err() == nil {
			value := step * uint32(time.Since(start).Milliseconds())
			s.write(name, strconv.Itoa(int(value)))
			time.Sleep(2 * time.Millisecond)
		}
	})
}

func TestFabricShowsCounters(t *testing.T) {
	sysfs := fakeSysfs(t)
	document, _ := ask[fabricDocument](t, "fabric", "--sysfs", sysfs.root)
	port := document.Ports[0]
	same(t, "device", "mlx5_0", port.Device)
	same(t, "port", 1, port.Port)
	same(t, "bytes sent", new(uint64(4000)), port.Counters["port_xmit_data"].Value)
	same(t, "unit", "bytes", port.Counters["port_xmit_data"].Unit)
	same(t, "saturated", true, port.Counters["port_rcv_data"].Saturated)
	same(t, "an unreadable value", nil, port.Counters["symbol_error"].Value)
	contains(t, rankscope(t, "fabric", "--sysfs", sysfs.root).stdout,
		"mlx5_0 port 1: ACTIVE, LinkUp, InfiniBand, 100 Gb/sec",
		"saturated",
		`unreadable: the file holds "N/A (no PMA)"`,
	)
}

func TestFabricSumsACounterAcrossWraps(t *testing.T) {
	// The counter is in words of 4 bytes. This is what the port's rate allows, and wraps in about 1.4 s.
	const wordsPerMillisecond = 3_000_000
	sysfs := fakeSysfs(t)
	sysfs.keepRising("counters/port_xmit_data", wordsPerMillisecond)
	document, _ := ask[fabricDocument](t, "fabric", "--sysfs", sysfs.root, "--interval", "2s")
	change := document.Ports[0].Counters["port_xmit_data"].Change
	if change.Wraps == 0 || change.Resets > 0 || change.Value <= 4<<32 {
		t.Errorf("the change is %+v", change)
	}
}

func TestAMachineWithoutInfiniBandSaysSoInOneLine(t *testing.T) {
	r := rankscope(t, "fabric", "--sysfs", t.TempDir())
	same(t, "status", 0, r.status)
	same(t, "lines", 1, strings.Count(r.stdout+r.stderr, "\n"))
	contains(t, r.stdout, "no InfiniBand")
	contains(t, rankscope(t, "fabric", "--sysfs", "nowhere").stderr, "nowhere is not a folder")
}
