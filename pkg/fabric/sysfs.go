package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/base/textfile"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
)

const vendorFolder = "hw_counters"

// Read reads every port below sysfs, which stands for /sys. A file that cannot be
// read loses only its own value. The error wraps [ErrNoPorts] if there is no port.
func Read(sysfs string) ([]Port, error) {
	class := filepath.Join(sysfs, "class", "infiniband")
	devices, err := os.ReadDir(class)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ports []Port
	for _, device := range devices {
		folder := filepath.Join(class, device.Name())
		entries, _ := os.ReadDir(filepath.Join(folder, "ports"))
		for _, entry := range entries {
			if number, err := strconv.Atoi(entry.Name()); err == nil {
				port := Port{Device: device.Name(), Number: number}
				port.read(filepath.Join(folder, "ports", entry.Name()))
				// Some drivers count for the whole device.
				if !slices.ContainsFunc(port.Counters, func(c Counter) bool { return c.Vendor }) {
					port.readCounters(folder, vendorFolder)
				}
				slices.SortFunc(port.Counters, func(a, b Counter) int { return cmp.Compare(a.Name, b.Name) })
				ports = append(ports, port)
			}
		}
	}
	if len(ports) == 0 {
		return nil, fmt.Errorf("%w in %s", ErrNoPorts, class)
	}
	slices.SortFunc(ports, func(a, b Port) int { return cmp.Or(cmp.Compare(a.Device, b.Device), cmp.Compare(a.Number, b.Number)) })
	return ports, nil
}

func (p *Port) read(folder string) {
	for name, value := range map[string]*string{"state": &p.State, "phys_state": &p.PhysicalState, "link_layer": &p.LinkLayer, "rate": &p.Rate} {
		*value, _ = readText(filepath.Join(folder, name))
		// A state is like "4: ACTIVE".
		if _, word, numbered := strings.Cut(*value, ":"); numbered {
			*value = strings.TrimSpace(word)
		}
	}
	for _, name := range []string{"counters", "counters_ext", vendorFolder} {
		p.readCounters(folder, name)
	}
}

func (p *Port) readCounters(parent, folder string) {
	entries, _ := os.ReadDir(filepath.Join(parent, folder))
	for _, entry := range entries {
		c := Counter{Name: entry.Name(), Vendor: folder == vendorFolder}
		// That file holds the time for which the driver caches the others.
		if entry.IsDir() || c.Vendor && c.Name == "lifespan" {
			continue
		}
		if p.Counter(c.Name) != nil {
			c.Name = folder + "/" + c.Name
		}
		text, err := readText(filepath.Join(parent, folder, entry.Name()))
		number, numberErr := strconv.ParseUint(text, 10, 64)
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			err = inner.Err
		}
		switch k := c.kind(); {
		case err != nil:
			c.Problem = err.Error()
		case numberErr != nil:
			c.Problem = fmt.Sprintf("the file holds %.40q", text)
		case number > math.MaxUint64/k.scale:
			c.Value, c.Saturated = math.MaxUint64, true
		default:
			// A driver's own counters wrap.
			c.Value, c.Saturated = number*k.scale, !c.Vendor && number == k.maximum()
		}
		p.Counters = append(p.Counters, c)
	}
}

func readText(path string) (string, error) {
	file, err := linuxabi.OpenRegular(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := textfile.Read(io.NewSectionReader(file, 0, math.MaxInt64), 1<<20)
	return strings.TrimSpace(string(text)), err
}
