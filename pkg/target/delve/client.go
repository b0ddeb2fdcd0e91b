package delve

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-delve/delve/service"
	"github.com/go-delve/delve/service/api"

	"github.com/rankscope/rankscope/pkg/target"
)

// FromClient adapts the selected process of a headless server, as reached through Delve's package rpc2.
func FromClient(client service.Client) (*Target, error) {
	s := server{client}
	state, err := s.stopped()
	if err != nil {
		return nil, err
	}
	t := &Target{backend: s, arch: "non-amd64", about: target.Description{PID: state.Pid}}
	program, _, _ := strings.Cut(state.TargetCommandLine, " ")
	t.about.Command = executable(state.Pid, program)
	registers, err := client.ListThreadRegisters(0, false)
	if slices.ContainsFunc(registers, func(r api.Register) bool { return r.Name == "Rip" }) {
		t.arch = target.AMD64
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

type server struct{ client service.Client }

// stopped must come first in each look, because any other call waits for as long as the process runs.
func (s server) stopped() (*api.DebuggerState, error) {
	state, err := s.client.GetStateNonBlocking()
	switch {
	case err != nil && strings.Contains(err.Error(), "has exited"), err == nil && state.Exited:
		return nil, fmt.Errorf("%w: %w", target.ErrGone, cmp.Or(err, errors.New("it has exited")))
	case err != nil:
		return nil, fmt.Errorf("asking Delve's server: %w", err)
	case state.Running:
		return nil, ErrRunning
	}
	return state, nil
}

func (s server) read(p []byte, addr target.Address) error {
	const largest = 64 << 10
	for part := range slices.Chunk(p, largest) {
		data, _, err := s.client.ExamineMemory(uint64(addr), len(part))
		if err != nil || len(data) != len(part) {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
		addr = addr.Add(int64(copy(part, data)))
	}
	return nil
}

func (s server) breakpoints() (places []target.Address, err error) {
	list, err := s.client.ListBreakpoints(true)
	for _, breakpoint := range list {
		for _, place := range breakpoint.Addrs {
			places = append(places, target.Address(place))
		}
	}
	return places, err
}

func (s server) libraries() (map[string]target.Address, error) {
	if _, err := s.stopped(); err != nil {
		return nil, err
	}
	images, _, err := s.client.ListDynamicLibraries()
	biases := map[string]target.Address{}
	for _, image := range images {
		biases[image.Path] = target.Address(image.Address)
	}
	return biases, err
}

func (s server) registers() (map[int]map[string]uint64, error) {
	threads, err := s.client.ListThreads()
	byID := map[int]map[string]uint64{}
	for _, thread := range threads {
		list, _ := s.client.ListThreadRegisters(thread.ID, false)
		byID[thread.ID] = map[string]uint64{}
		for _, register := range list {
			if value, err := strconv.ParseUint(register.Value, 0, 64); err == nil {
				byID[thread.ID][strings.ToLower(register.Name)] = value
			}
		}
	}
	return byID, err
}
