package test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// sysfsTree is a /sys with one port.
type sysfsTree struct {
	t    *testing.T
	root string
}

func fakeSysfs(t *testing.T) sysfsTree {
	s := sysfsTree{t, t.TempDir()}
	s.write(map[string]string{
		"state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": "InfiniBand", "rate": "100 Gb/sec (4X EDR)",
		"counters/port_xmit_data": "1000", "counters/port_rcv_data": "4294967295", "counters/port_rcv_errors": "0", "counters/symbol_error": "N/A (no PMA)",
	})
	return s
}

// write replaces each file at once, as the kernel's seem to change.
func (s sysfsTree) write(files map[string]string) {
	for name, text := range files {
		path, temporary := filepath.Join(s.root, "class/infiniband/mlx5_0/ports/1", name), filepath.Join(s.root, "next")
		for _, err := range []error{os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(temporary, []byte(text+"\n"), 0o600), os.Rename(temporary, path)} {
			if err != nil {
				s.t.Error(err)
			}
		}
	}
}

// keepRising counts as a 32-bit counter that wraps, until the test ends.
func (s sysfsTree) keepRising(name string, step uint32) {
	var writer sync.WaitGroup
	s.t.Cleanup(writer.Wait)
	writer.Go(func() {
		for value := step; s.t.Context().Err() == nil; value += step {
			s.write(map[string]string{name: strconv.Itoa(int(value))})
			time.Sleep(20 * time.Millisecond)
		}
	})
}

type fabricDocument struct {
	Ports []struct {
		Device   string `json:"device"`
		Port     int    `json:"port"`
		Counters map[string]struct {
			Value     *uint64 `json:"value"`
			Unit      string  `json:"unit"`
			Saturated bool    `json:"saturated"`
			Change    struct {
				Value         uint64 `json:"value"`
				Wraps, Resets int
			} `json:"change"`
		} `json:"counters"`
	} `json:"ports"`
}

func TestFabricShowsCountersAndSumsThemAcrossWraps(t *testing.T) {
	sysfs := fakeSysfs(t)
	document, _ := ask[fabricDocument](t, "fabric", "--sysfs", sysfs.root)
	port := document.Ports[0]
	same(t, "port", "mlx5_0 1", port.Device+" "+strconv.Itoa(port.Port))
	same(t, "bytes sent", new(uint64(4000)), port.Counters["port_xmit_data"].Value)
	same(t, "unit", "bytes", port.Counters["port_xmit_data"].Unit)
	same(t, "saturated", true, port.Counters["port_rcv_data"].Saturated)
	same(t, "an unreadable value", nil, port.Counters["symbol_error"].Value)

	const step = 1 << 26
	sysfs.keepRising("counters/port_xmit_data", step)
	testjob.Eventually(t, func() error {
		document, _ = ask[fabricDocument](t, "fabric", "--sysfs", sysfs.root, "--interval", "2s")
		change := document.Ports[0].Counters["port_xmit_data"].Change
		return differ([]bool{true, true, true}, []bool{change.Wraps > 0, change.Resets == 0, change.Value > 4<<32})
	})
	contains(t, rankscope(t, "fabric", "--sysfs", sysfs.root).stdout, "mlx5_0 port 1: ACTIVE, LinkUp, InfiniBand, 100 Gb/sec", "saturated", `unreadable: the file holds "N/A (no PMA)"`)
}

func TestAMachineWithoutInfiniBandSaysSoInOneLine(t *testing.T) {
	r := rankscope(t, "fabric", "--sysfs", t.TempDir())
	same(t, "result", "0 1", strconv.Itoa(r.status)+" "+strconv.Itoa(strings.Count(r.stdout+r.stderr, "\n")))
	contains(t, r.stdout, "no InfiniBand")
	contains(t, rankscope(t, "fabric", "--sysfs", "nowhere").stderr, "nowhere is not a folder")
}
