package procfs

import (
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/pkg/target"
)

// WaitChannel names the kernel's function in which a thread sleeps. It is empty if the kernel does not tell.
func WaitChannel(pid, tid int) string { return waitChannelWith(readFile, pid, tid) }

func waitChannelWith(read fileReader, pid, tid int) string {
	text, _ := read(taskPath(pid, tid, "wchan"))
	if text == "0" {
		return ""
	}
	// The compiler marks its copies of a function, as in "wait_on_page.constprop.0".
	name, _, _ := strings.Cut(text, ".")
	return name
}

// KernelWait tells where a sleeping thread has entered the kernel, without stopping it. It gives nil for one that runs.
func KernelWait(pid, tid int) *target.KernelWait {
	text, _ := readFile(taskPath(pid, tid, "syscall"))
	wait := parseSyscall(text)
	if wait != nil {
		wait.Channel = WaitChannel(pid, tid)
	}
	return wait
}

// parseSyscall decodes "NUMBER ARGUMENTS... SP PC". Outside a system call the number is -1, and there are no arguments.
func parseSyscall(text string) *target.KernelWait {
	fields := strings.Fields(text)
	if len(fields) < 3 {
		return nil
	}
	number, err := strconv.Atoi(fields[0])
	if err != nil {
		return nil
	}
	var words []uint64
	for _, field := range fields[1:] {
		words = append(words, parseHex(strings.TrimPrefix(field, "0x")))
	}
	arguments := words[:len(words)-2]
	wait := &target.KernelWait{SP: target.Address(words[len(words)-2]), PC: target.Address(words[len(words)-1])}
	if number >= 0 && len(arguments) == len(wait.Arguments) {
		wait.InSyscall = true
		wait.Syscall = number
		copy(wait.Arguments[:], arguments)
	}
	return wait
}
