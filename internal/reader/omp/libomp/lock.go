package libomp

import (
	"cmp"
	"iter"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// A lock whose word is odd is held in the program's own variable. Its low byte is one of these.
const (
	tagTestAndSet = 3
	tagFutex      = 5
	locksInRow    = 1024
)

func (l *look) awaitLock(t *thread, visit *openmp.Visit) {
	kind, variable := visit.Construct.LockKind(), l.stacks.Object(visit)
	inner := l.innerLock(kind, variable)
	owner, held := l.lockState(inner, t)
	if !held {
		if queuing := l.queueOf(t, visit); queuing != 0 {
			inner, variable = queuing, l.variableOf(queuing)
			owner, held = l.lockState(inner, t)
		}
	}
	if inner == 0 {
		if t.State = ompd.WaitingForLock; kind == ompd.CriticalLock {
			t.State = ompd.Critical
		}
		return
	}
	// Waiters of one lock share its record, whether or not each has kept the variable.
	if known := l.locks[inner]; known != 0 {
		variable = known
	}
	l.locks[inner] = cmp.Or(variable, inner)
	lock := ompd.Lock{Address: l.locks[inner], Kind: kind, Name: openmp.VariableName(l.Image, variable)}
	if kind == ompd.CriticalLock && (l.ModuleAt(variable) == l.module || visit.TakesNoLock()) {
		lock.Name = openmp.Unnamed
	}
	if owner != nil {
		lock.Owner = owner.OSThread
	}
	t.Held = held
	l.AwaitLock(t.Thread, lock)
}

// innerLock goes from the program's variable to the object that threads wait on.
func (l *look) innerLock(kind ompd.LockKind, variable target.Address) target.Address {
	f := l.fields
	content := l.at(variable).Uint32(layout.Field[uint32]{Present: true})
	switch {
	case variable == 0 || content&1 != 0:
		return variable
	case kind == ompd.CriticalLock:
		return l.at(variable).Element(0).Pointer(f.LockEntry.Lock)
	}
	for _, lock := range l.tableLocks(int(content >> 1)) {
		return lock
	}
	return 0
}

// lockState gives a lock's recorded owner, and whether it keeps a thread waiting.
func (l *look) lockState(inner target.Address, t *thread) (owner *thread, held bool) {
	f, lock := l.fields, l.at(inner)
	if inner == 0 {
		return nil, false
	}
	if lock.Pointer(f.Lock.Self) == inner {
		return l.byGlobal[lock.Int32(f.Lock.Owner)-1], l.queues(inner, t)
	}
	// These name their owner, by its id plus one.
	content := l.at(inner).Uint32(layout.Field[uint32]{Present: true})
	switch content & 0xff {
	case tagTestAndSet:
		owner = l.byGlobal[int32(content>>8)-1]
	case tagFutex:
		owner = l.byGlobal[int32(content>>9)-1]
	}
	// A thread that has just got the lock is still in the call, so its own name proves a wait only while it yields or sleeps.
	return owner, owner != nil && (owner != t || t.visits[0].Inner > 0)
}

// queues reports whether a thread is in the queue of a queuing lock.
func (l *look) queues(inner target.Address, t *thread) bool {
	f, lock := l.fields, l.at(inner)
	if lock.Pointer(f.Lock.Self) != inner || lock.Int32(f.Lock.Head) <= 0 {
		return false
	}
	waiter := l.byGlobal[lock.Int32(f.Lock.Head)-1]
	for i := 0; waiter != nil && waiter != t && i < len(l.threads); i++ {
		waiter = l.byGlobal[l.at(waiter.record).Int32(f.Thread.NextWaiting)-1]
	}
	return waiter == t || lock.Int32(f.Lock.Tail) == t.global+1
}

// queueOf searches for the lock in whose queue a thread is, if its arguments are lost.
func (l *look) queueOf(t *thread, visit *openmp.Visit) target.Address {
	for i := visit.Inner; i <= visit.Outer; i++ {
		for candidate := range visit.Frames[i].Words(l.Image) {
			if l.queues(candidate, t) {
				return candidate
			}
		}
	}
	const searched = 1 << 14
	for index, lock := range l.tableLocks(0) {
		if index > searched {
			break
		}
		if l.queues(lock, t) {
			return lock
		}
	}
	return 0
}

// variableOf finds a critical section's variable from its lock. That of a plain lock holds only an index.
func (l *look) variableOf(inner target.Address) target.Address {
	for _, module := range l.Modules() {
		file, err := module.File()
		if err != nil || !file.Imports("__kmpc_critical", "GOMP_critical_name") {
			continue
		}
		for symbol := range file.WithPrefix(".gomp_critical_user_") {
			if variable := module.LoadedAddress(symbol.Address); l.innerLock(ompd.CriticalLock, variable) == inner {
				return variable
			}
		}
	}
	return 0
}

// tableLocks ranges over the runtime's table of locks, from an index on.
func (l *look) tableLocks(from int) iter.Seq2[int, target.Address] {
	f := l.fields
	return func(yield func(int, target.Address) bool) {
		const maxTables = 32
		table := l.at(l.findLockTable())
		for n, first := 0, 0; table.Address() != 0 && n < maxTables; n++ {
			used := int(table.Uint32(f.LockTable.Used))
			for i := max(from-first, 0); i < used && table.Err() == nil; i++ {
				row := table.Follow(f.LockTable.Rows).Element(i / locksInRow)
				if !yield(first+i, row.Moved(row.Address().Add(int64(i%locksInRow)*f.LockEntry.Whole.Size)).Pointer(f.LockEntry.Lock)) {
					return
				}
			}
			// Since LLVM 14, a full table links to another.
			if used != locksInRow*int(table.Uint32(f.LockTable.RowCount)) {
				return
			}
			first, table = first+used, table.Follow(f.LockTable.Next)
		}
	}
}

// findLockTable knows the table of a stripped build by its shape.
func (r *runtime) findLockTable() target.Address {
	if r.lockTable != 0 {
		return r.lockTable
	}
	if symbol, ok := r.module.Lookup("__kmp_i_lock_table"); ok {
		r.lockTable = symbol.Address
		return r.lockTable
	}
	f := r.fields
	start, words := r.zeroedData()
	for i := 1; i < len(words); i++ {
		rows, used := uint32(words[i]), words[i]>>32
		if words[i-1] == 0 || rows < 8 || rows&(rows-1) != 0 || used == 0 || used > uint64(rows)*locksInRow {
			continue
		}
		table := r.at(start.Add(int64(word * (i - 1))))
		// An entry is a lock and the number of its kind.
		const kinds = 16
		entry := table.Follow(f.LockTable.Rows).Element(0)
		if lock := entry.Follow(f.LockEntry.Lock); entry.Element(1).Address() < kinds && lock.Address()%line == 0 && r.at(lock.Address()).Element(0).Err() == nil {
			r.lockTable = table.Address()
		}
	}
	return r.lockTable
}
