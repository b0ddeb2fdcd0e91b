package delve

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-delve/delve/service"
	"github.com/go-delve/delve/service/api"

	"github.com/rankscope/rankscope/pkg/target"
)

// maxRead bounds one request for memory.
const maxRead = 64 << 10

// FromClient adapts the selected process of a headless server, as reached through Delve's package rpc2.
func FromClient(client service.Client) (*Target, error) {
	backend := server{client: client}
	state, err := backend.stoppedState()
	if err != nil {
		return nil, err
	}
	arch, err := backend.arch()
	if err != nil {
		return nil, err
	}
	program, _, _ := strings.Cut(state.TargetCommandLine, " ")
	return &Target{
		backend:     backend,
		arch:        arch,
		description: target.Description{PID: state.Pid, Command: executablePath(state.Pid, program)},
	}, nil
}

// server is the backend for a Delve that runs as another process.
type server struct {
	client service.Client
}

// stoppedState must come first at each stop, because any other call waits for as long as the process runs.
func (s server) stoppedState() (*api.DebuggerState, error) {
	state, err := s.client.GetStateNonBlocking()
	switch {
	// Only an error's text comes through the connection.
	case err != nil && strings.Contains(err.Error(), "has exited"):
		return nil, fmt.Errorf("%w: %w", target.ErrGone, err)
	case err != nil:
		return nil, fmt.Errorf("asking Delve's server: %w", err)
	case state.Exited:
		return nil, fmt.Errorf("%w: it has exited", target.ErrGone)
	case state.Running:
		return nil, ErrRunning
	default:
		return state, nil
	}
}

// arch goes by the names of the registers, because a server does not tell its processor.
func (s server) arch() (target.Arch, error) {
	const currentThread = 0
	registers, err := s.client.ListThreadRegisters(currentThread, withFloatingPoint)
	if err != nil {
		return "", err
	}
	has := func(name string) bool {
		return slices.ContainsFunc(registers, func(r api.Register) bool { return r.Name == name })
	}
	switch {
	case has("Rip"):
		return target.AMD64, nil
	case has("X30") && has("SP") && !has("X31"):
		return target.ARM64, nil
	default:
		return "foreign", nil
	}
}

func (s server) read(p []byte, addr target.Address) error {
	for part := range slices.Chunk(p, maxRead) {
		data, _, err := s.client.ExamineMemory(uint64(addr), len(part))
		if err != nil {
			return err
		}
		if len(data) != len(part) {
			return io.ErrUnexpectedEOF
		}
		copy(part, data)
		addr = addr.Add(int64(len(part)))
	}
	return nil
}

func (s server) breakpoints() ([]target.Address, error) {
	const withDelvesOwn = true
	breakpoints, err := s.client.ListBreakpoints(withDelvesOwn)
	if err != nil {
		return nil, err
	}
	var addresses []target.Address
	for _, breakpoint := range breakpoints {
		for _, address := range breakpoint.Addrs {
			addresses = append(addresses, target.Address(address))
		}
	}
	return addresses, nil
}

func (s server) libraries() (map[string]target.Address, error) {
	if _, err := s.stoppedState(); err != nil {
		return nil, err
	}
	images, _, err := s.client.ListDynamicLibraries()
	if err != nil {
		return nil, err
	}
	biases := map[string]target.Address{}
	for _, image := range images {
		biases[image.Path] = target.Address(image.Address)
	}
	return biases, nil
}

func (s server) registers() (map[int]namedRegisters, error) {
	threads, err := s.client.ListThreads()
	if err != nil {
		return nil, err
	}
	byID := map[int]namedRegisters{}
	for _, thread := range threads {
		byID[thread.ID] = s.registersOf(thread.ID)
	}
	return byID, nil
}

// registersOf gives none for a thread that cannot be read.
func (s server) registersOf(threadID int) namedRegisters {
	named := namedRegisters{}
	list, _ := s.client.ListThreadRegisters(threadID, withFloatingPoint)
	for _, register := range list {
		// The values come as text, and not all are plain numbers.
		if value, err := strconv.ParseUint(register.Value, 0, 64); err == nil {
			named[strings.ToLower(register.Name)] = value
		}
	}
	return named
}
