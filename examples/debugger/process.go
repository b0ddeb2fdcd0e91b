//go:build linux && amd64

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/adapt"
)

// process is a target that stands still for as long as the debugger runs.
type process struct {
	pid     int
	memory  *os.File
	threads []target.Thread
}

// The compiler then tells of a method that is missing.
var (
	_ target.Modules   = (*process)(nil)
	_ target.Threads   = (*process)(nil)
	_ target.Describer = (*process)(nil)
)

func attach(pid int) (*process, error) {
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		return nil, err
	}
	p := &process{pid: pid}
	for _, task := range tasks {
		id, _ := strconv.Atoi(task.Name())
		registers, err := stop(id)
		if err != nil {
			return nil, fmt.Errorf("thread %d: %w", id, err)
		}
		p.threads = append(p.threads, target.Thread{ID: id, Registers: registers})
		if last := len(p.threads) - 1; id == pid {
			p.threads[0], p.threads[last] = p.threads[last], p.threads[0]
		}
	}
	p.memory, err = os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	return p, err
}

func stop(thread int) (*target.Registers, error) {
	if err := syscall.PtraceAttach(thread); err != nil {
		return nil, err
	}
	if _, err := syscall.Wait4(thread, nil, syscall.WALL, nil); err != nil {
		return nil, err
	}
	var r syscall.PtraceRegs
	if err := syscall.PtraceGetRegs(thread, &r); err != nil {
		return nil, err
	}
	return adapt.Registers(target.AMD64, map[string]uint64{
		"rip": r.Rip, "rsp": r.Rsp, "rbp": r.Rbp, "fs_base": r.Fs_base, "orig_rax": r.Orig_rax,
		"rax": r.Rax, "rbx": r.Rbx, "rcx": r.Rcx, "rdx": r.Rdx, "rsi": r.Rsi, "rdi": r.Rdi,
		"r8": r.R8, "r9": r.R9, "r10": r.R10, "r11": r.R11, "r12": r.R12, "r13": r.R13, "r14": r.R14, "r15": r.R15,
	})
}

func (p *process) Arch() target.Arch { return target.AMD64 }

func (p *process) Describe() target.Description { return target.Description{PID: p.pid} }

func (p *process) Threads() ([]target.Thread, error) { return p.threads, nil }

func (p *process) ReadMemory(buffer []byte, addr target.Address) error {
	if _, err := p.memory.ReadAt(buffer, int64(addr)); err != nil {
		return fmt.Errorf("%w at %v: %w", target.ErrUnreadable, addr, err)
	}
	return nil
}

// Modules counts on the executable to have the lowest address.
func (p *process) Modules() ([]target.Module, error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.pid))
	if err != nil {
		return nil, err
	}
	var modules []target.Module
	var lastEnd target.Address
	for line := range strings.Lines(string(maps)) {
		var start, end, offset target.Address
		var permissions, device, inode, path string
		_, err := fmt.Sscanf(line, "%x-%x %s %x %s %s %s", &start, &end, &permissions, &offset, &device, &inode, &path)
		if err != nil || offset != 0 || start < lastEnd {
			continue
		}
		if module, err := adapt.Module(p, path, start); err == nil {
			modules = append(modules, module)
			lastEnd = module.End
		}
	}
	return modules, nil
}

func (p *process) OpenModule(module target.Module) (target.File, error) {
	return adapt.OpenModule(p, module)
}
