package libomp

import (
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	locksInRow = 1024
	// minRows is the number of rows with which the first table starts.
	minRows = 8
	// lockKinds bounds the number by which an entry gives the kind of its lock.
	lockKinds = 16
)

// lockTable is one of the tables of indirect locks.
type lockTable struct {
	rows target.Address
	used int
}

// lockTables reads the chain of tables once for each sample.
func (s *sample) lockTables() []lockTable {
	const maxTables = 32
	if s.indirectLocks != nil {
		return s.indirectLocks
	}
	f := s.Fields.LockTable
	s.indirectLocks = []lockTable{}
	table := s.At(s.findLockTable())
	for table.Address() != 0 && len(s.indirectLocks) < maxTables {
		used := int(table.Uint32(f.Used))
		capacity := locksInRow * int(table.Uint32(f.RowCount))
		if len(s.indirectLocks) == 0 {
			s.checkFirstLockTable(table, used, capacity)
		}
		if s.Failed(table) {
			break
		}
		s.indirectLocks = append(s.indirectLocks, lockTable{rows: table.Pointer(f.Rows), used: used})
		// Since LLVM 14, a full table links to another.
		if used != capacity {
			break
		}
		table = table.Follow(f.Next)
	}
	return s.indirectLocks
}

// checkFirstLockTable tests the one table that is sure to be set up. A later one may be in the making.
func (s *sample) checkFirstLockTable(table layout.Cursor, used, capacity int) {
	f := s.Fields.LockTable
	// The runtime allocates the first row when it starts.
	firstLock := s.lockOfEntry(table.Follow(f.Rows).Element(0))
	if capacity == 0 || used > capacity || used == 0 && firstLock != 0 {
		table.Fail(f.Used.Name, openmp.Inconsistent("it does not fit the table of locks"))
	}
}

func (s *sample) indirectLockCount() int {
	count := 0
	for _, table := range s.lockTables() {
		count += table.used
	}
	return count
}

// lockAtIndex gives an indirect lock, or 0.
func (s *sample) lockAtIndex(index int) target.Address {
	for _, table := range s.lockTables() {
		if index < table.used {
			row := s.At(table.rows).Element(index / locksInRow)
			entry := row.Address().Add(int64(index%locksInRow) * s.Fields.LockEntry.Whole.Size)
			return s.lockOfEntry(row.Moved(entry))
		}
		index -= table.used
	}
	return 0
}

func (r *runtime) findLockTable() target.Address {
	if r.lockTable != 0 {
		return r.lockTable
	}
	if symbol, ok := r.library.Module.Lookup("__kmp_i_lock_table"); ok {
		r.lockTable = symbol.Address
		return r.lockTable
	}
	// That of a stripped build is known by its shape: a pointer to rows, then two counts in one word.
	start, words := r.readBSS()
	for i := 0; i+1 < len(words); i++ {
		if areLockCounts(words[i+1]) && r.areLockRows(target.Address(words[i])) {
			r.lockTable = start.Add(int64(i) * pointerSize)
		}
	}
	return r.lockTable
}

// areLockCounts tests a word that would hold the number of rows, and of the locks in use.
func areLockCounts(word uint64) bool {
	rows := uint64(uint32(word))
	used := word >> 32
	isPowerOfTwo := rows&(rows-1) == 0
	return rows >= minRows && isPowerOfTwo && used > 0 && used <= rows*locksInRow
}

// areLockRows tests the first entry of the first row: a lock on a cache line of its own, and its kind.
func (r *runtime) areLockRows(rows target.Address) bool {
	entry := r.At(rows).Element(0)
	lock := entry.Element(0)
	kind := entry.Element(1).Address()
	isReadable := lock.Element(0).Err() == nil
	return isReadable && kind < lockKinds && lock.Address()%cacheLine == 0
}
