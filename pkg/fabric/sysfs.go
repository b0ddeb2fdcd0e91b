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

// The folders that hold a file for each counter.
const (
	standardFolder = "counters"
	extendedFolder = "counters_ext"
	vendorFolder   = "hw_counters"
)

const maxFileSize = 1 << 20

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
		ports = append(ports, readDevice(class, device.Name())...)
	}
	if len(ports) == 0 {
		return nil, fmt.Errorf("%w in %s", ErrNoPorts, class)
	}
	slices.SortFunc(ports, func(a, b Port) int {
		return cmp.Or(cmp.Compare(a.Device, b.Device), cmp.Compare(a.Number, b.Number))
	})
	return ports, nil
}

func readDevice(class, device string) []Port {
	deviceFolder := filepath.Join(class, device)
	entries, _ := os.ReadDir(filepath.Join(deviceFolder, "ports"))
	var ports []Port
	for _, entry := range entries {
		number, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		portFolder := filepath.Join(deviceFolder, "ports", entry.Name())
		port := Port{
			Device:        device,
			Number:        number,
			State:         readAttribute(portFolder, "state"),
			PhysicalState: readAttribute(portFolder, "phys_state"),
			LinkLayer:     readAttribute(portFolder, "link_layer"),
			Rate:          readAttribute(portFolder, "rate"),
		}
		port.readCounters(deviceFolder, portFolder)
		ports = append(ports, port)
	}
	return ports
}

// readAttribute gives "" for a file that cannot be read, and drops the number of a state like "4: ACTIVE".
func readAttribute(folder, name string) string {
	text, _ := readText(filepath.Join(folder, name))
	if _, word, numbered := strings.Cut(text, ":"); numbered {
		return strings.TrimSpace(word)
	}
	return text
}

func (p *Port) readCounters(deviceFolder, portFolder string) {
	p.readCounterFolder(portFolder, standardFolder)
	p.readCounterFolder(portFolder, extendedFolder)
	p.readCounterFolder(portFolder, vendorFolder)
	hasVendorCounters := slices.ContainsFunc(p.Counters, func(c Counter) bool { return c.Vendor })
	if !hasVendorCounters {
		// Some drivers count for the whole device.
		p.readCounterFolder(deviceFolder, vendorFolder)
	}
	slices.SortFunc(p.Counters, func(a, b Counter) int { return cmp.Compare(a.Name, b.Name) })
}

func (p *Port) readCounterFolder(parent, folder string) {
	entries, _ := os.ReadDir(filepath.Join(parent, folder))
	for _, entry := range entries {
		counter := Counter{Name: entry.Name(), Vendor: folder == vendorFolder}
		// The file lifespan is no counter: it holds the time for which the driver caches the others.
		isLifespan := counter.Vendor && counter.Name == "lifespan"
		if entry.IsDir() || isLifespan {
			continue
		}
		if p.Counter(counter.Name) != nil {
			counter.Name = folder + "/" + counter.Name
		}
		counter.read(filepath.Join(parent, folder, entry.Name()))
		p.Counters = append(p.Counters, counter)
	}
}

// read fills in the counter's value, or its problem.
func (c *Counter) read(path string) {
	text, err := readText(path)
	if err != nil {
		c.Problem = withoutPath(err).Error()
		return
	}
	number, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		c.Problem = fmt.Sprintf("the file holds %.40q", text)
		return
	}
	k := c.kind()
	if number > math.MaxUint64/k.scale() {
		c.Value = math.MaxUint64
		c.Saturated = true
		return
	}
	c.Value = number * k.scale()
	// A driver's own counters wrap, and never stick at their maximum.
	c.Saturated = !c.Vendor && number == k.maximum()
}

func withoutPath(err error) error {
	if pathErr, hasPath := errors.AsType[*fs.PathError](err); hasPath {
		return pathErr.Err
	}
	return err
}

func readText(path string) (string, error) {
	file, err := linuxabi.OpenRegular(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := textfile.Read(io.NewSectionReader(file, 0, math.MaxInt64), maxFileSize)
	return strings.TrimSpace(string(text)), err
}
