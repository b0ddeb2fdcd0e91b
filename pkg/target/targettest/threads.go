package targettest

import "github.com/rankscope/rankscope/pkg/target"

func (c *checker) checkThreads(source target.Threads) {
	ids := c.facts.ThreadIDs
	threads, err := source.Threads()
	if err != nil || len(threads) != len(ids) || threads[0].ID != int(ids[mainThread]) {
		c.faultf("Threads must list the ids %v, the first one first, but gives %+v and the error %q", ids, threads, err)
		return
	}
	registersByID := map[uint64]*target.Registers{}
	for _, thread := range threads {
		registersByID[uint64(thread.ID)] = thread.Registers
	}
	for thread, id := range ids {
		c.checkRegisters(thread, registersByID[id])
	}
}

// checkRegisters takes the thread's place among the program's threads, such as spinnerThread.
func (c *checker) checkRegisters(thread int, registers *target.Registers) {
	id := c.facts.ThreadIDs[thread]
	if registers == nil || len(registers.General) < c.generalRegisters {
		c.faultf("thread %d is missing, or has fewer than %d general registers", id, c.generalRegisters)
		return
	}
	wantPointer := c.facts.ThreadPointers[thread]
	if registers.ThreadPointer != 0 && registers.ThreadPointer != wantPointer {
		c.faultf("thread %d has the ThreadPointer %v, not %v", id, registers.ThreadPointer, wantPointer)
	}
	if registers.InSyscall && !c.mayBeInSyscall(thread, registers.Syscall) {
		c.faultf("thread %d is not in system call %d", id, registers.Syscall)
	}
	stackTop := target.Address(registers.General[c.stackPointer])
	if err := c.target.ReadMemory(make([]byte, 8), stackTop); err != nil {
		c.faultf("register %d of thread %d is not its stack pointer", c.stackPointer, id)
	}
	if thread == spinnerThread {
		c.checkSpinner(registers)
	}
}

func (c *checker) mayBeInSyscall(thread, syscall int) bool {
	switch thread {
	case spinnerThread:
		return false
	case sleeperThread:
		return syscall == c.futexSyscall
	default:
		// The main thread may still be writing its line.
		return true
	}
}

func (c *checker) checkSpinner(registers *target.Registers) {
	id := c.facts.ThreadIDs[spinnerThread]
	if registers.PC != c.facts.SpinPC {
		c.faultf("thread %d has the PC %v, not %v", id, registers.PC, c.facts.SpinPC)
	}
	for number, got := range registers.General[:c.generalRegisters] {
		want := spinnerRegister(number)
		isKnown := registers.Unknown&(1<<number) == 0
		if number != c.stackPointer && isKnown && got != want {
			c.faultf("register %d of thread %d is %#x, not %#x. General is in the order of DWARF's numbers",
				number, id, got, want)
		}
	}
}
