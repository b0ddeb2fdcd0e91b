package delve

import (
	"fmt"
	"io"
	"maps"
	"os"
	"strings"

	"github.com/go-delve/delve/pkg/proc"

	"github.com/rankscope/rankscope/pkg/target"
)

// FromTarget adapts a target of Delve's own package proc. Nothing else may use that while it is read.
func FromTarget(t *proc.Target) *Target {
	host, _ := os.Hostname()
	return &Target{
		backend: inProcess{t}, arch: target.Arch(t.BinInfo().Arch.Name),
		about: target.Description{PID: t.Pid(), Host: host, Command: executable(t.Pid(), t.BinInfo().Images[0].Path)},
	}
}

// executable prefers the kernel's name for the file, since Delve's may be relative.
func executable(pid int, named string) string {
	if path, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); err == nil {
		return path
	}
	return named
}

type inProcess struct{ *proc.Target }

func (t inProcess) read(p []byte, addr target.Address) error {
	n, err := t.Memory().ReadMemory(p, uint64(addr))
	if err == nil && n < len(p) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (t inProcess) breakpoints() (places []target.Address, err error) {
	for place := range maps.Keys(t.Breakpoints().M) {
		places = append(places, target.Address(place))
	}
	return places, nil
}

func (t inProcess) libraries() (map[string]target.Address, error) {
	if ok, err := t.Valid(); !ok {
		return nil, fmt.Errorf("%w: %w", target.ErrGone, err)
	}
	biases := map[string]target.Address{}
	for _, image := range t.BinInfo().Images[1:] {
		biases[image.Path] = target.Address(image.StaticBase)
	}
	return biases, nil
}

func (t inProcess) registers() (map[int]map[string]uint64, error) {
	byID := map[int]map[string]uint64{}
	for _, thread := range t.ThreadList() {
		values := map[string]uint64{}
		if registers, err := thread.Registers(); err == nil {
			list, _ := registers.Slice(false)
			for _, register := range list {
				values[strings.ToLower(register.Name)] = register.Reg.Uint64Val
			}
		}
		byID[thread.ThreadID()] = values
	}
	return byID, nil
}
