package procfs

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Stat is part of a thread's stat file.
type Stat struct {
	Name   string
	State  byte
	Parent int
	// CPUTime has the resolution of a clock tick.
	CPUTime time.Duration
	// StartTicks tells a process from a later one with the same id.
	StartTicks uint64
	// Exiting says that the thread has begun to exit. It may have lost its memory long before it is a zombie.
	Exiting bool
	// OnlyForked says of a main thread that it has started no program since its fork.
	OnlyForked bool
	// Threads counts the process's threads, zombies among them.
	Threads int
	// Program changes with an exec.
	Program Program
	// Core is the one on which the thread has run last.
	Core int
	// MajorFaults counts the pages that had to be fetched from a file or from swap.
	MajorFaults uint64
}

// Program is where the kernel has put a process's executable and stack.
type Program struct{ CodeStart, CodeEnd, StackStart uint64 }

// Dead reports whether the thread has exited and only waits to be reaped.
func (s Stat) Dead() bool { return s.State == 'Z' || s.State == 'X' }

// ReadStat reads the state of one thread. The main thread's id is the pid.
func ReadStat(pid, tid int) (Stat, error) { return readStatWith(readFile, pid, tid) }

func readStatWith(read fileReader, pid, tid int) (Stat, error) {
	path := taskPath(pid, tid, "stat")
	text, err := read(path)
	if err != nil {
		return Stat{}, err
	}
	stat, ok := parseStat(text)
	if !ok {
		return Stat{}, fmt.Errorf("%s: unknown format", path)
	}
	return stat, nil
}

// The positions of a stat file's fields, counted from the one after the name.
const (
	stateField       = 0
	parentField      = 1
	flagsField       = 6
	majorFaultsField = 9
	userTicksField   = 11
	systemTicksField = 12
	threadsField     = 17
	startTicksField  = 19
	codeStartField   = 23
	codeEndField     = 24
	stackStartField  = 25
	coreField        = 36
)

// These are the kernel's PF_EXITING and PF_FORKNOEXEC.
const (
	exitingFlag    = 0x4
	onlyForkedFlag = 0x40
)

const clockTick = 10 * time.Millisecond

func parseStat(text string) (Stat, bool) {
	// The name stands in parentheses, and may itself hold spaces and parentheses.
	opening := strings.IndexByte(text, '(')
	closing := strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[closing+1:])
	if opening < 0 || closing < opening || len(fields) <= stackStartField {
		return Stat{}, false
	}
	number := func(field int) uint64 {
		if field >= len(fields) {
			return 0
		}
		return parseDecimal(fields[field])
	}
	return Stat{
		Name:        text[opening+1 : closing],
		State:       fields[stateField][0],
		Parent:      int(number(parentField)),
		CPUTime:     time.Duration(number(userTicksField)+number(systemTicksField)) * clockTick,
		StartTicks:  number(startTicksField),
		Exiting:     number(flagsField)&exitingFlag != 0,
		OnlyForked:  number(flagsField)&onlyForkedFlag != 0,
		Threads:     int(number(threadsField)),
		MajorFaults: number(majorFaultsField),
		Core:        int(number(coreField)),
		Program: Program{
			CodeStart:  number(codeStartField),
			CodeEnd:    number(codeEndField),
			StackStart: number(stackStartField),
		},
	}, true
}

// Status is part of a thread's status file.
type Status struct {
	// Process is the id of the process that the thread belongs to.
	Process int
	// Tracer is the id of the thread that traces it, or 0.
	Tracer int
	// User is the real user id.
	User int
	// Parent is the id of the parent process.
	Parent int
	// Blocked is the thread's signal mask.
	Blocked uint64
}

// ReadStatus reads the status of a process or thread.
func ReadStatus(id int) (Status, error) {
	text, err := readFile(Path(id, "status"))
	if err != nil {
		return Status{}, err
	}
	return parseStatus(text), nil
}

func parseStatus(text string) Status {
	var status Status
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		number, _ := strconv.Atoi(fields[1])
		switch fields[0] {
		case "Tgid:":
			status.Process = number
		case "TracerPid:":
			status.Tracer = number
		case "PPid:":
			status.Parent = number
		case "SigBlk:":
			status.Blocked = parseHex(fields[1])
		case "Uid:":
			status.User = number
		}
	}
	return status
}
