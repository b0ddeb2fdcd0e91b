package libompd

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/target"
)

// pageSize divides that of every target. Reads within one such page all succeed or all fail.
const pageSize = 4096

// journal passes reads on to a debugger, and can tell later whether they would give the same.
type journal struct {
	Host
	// byPage has the reads that have succeeded, by the page in which they start.
	byPage map[target.Address][]read
	failed []read
}

type read struct {
	start target.Address
	data  []byte
}

func (r read) end() target.Address { return r.start.Add(int64(len(r.data))) }

func (j *journal) clear() {
	j.byPage = map[target.Address][]read{}
	j.failed = nil
}

func (j *journal) ReadMemory(buffer []byte, address target.Address) error {
	err := j.Host.ReadMemory(buffer, address)
	done := read{start: address, data: bytes.Clone(buffer)}
	if err != nil {
		j.failed = append(j.failed, done)
		return err
	}
	page := address &^ (pageSize - 1)
	j.byPage[page] = append(j.byPage[page], done)
	return nil
}

func (j *journal) hasChanged() bool {
	for _, reads := range j.byPage {
		if j.differ(reads) {
			return true
		}
	}
	succeedsNow := func(r read) bool { return j.Host.ReadMemory(r.data, r.start) == nil }
	return slices.ContainsFunc(j.failed, succeedsNow)
}

// differ asks the debugger once for the reads of a page, since a call costs more than the bytes between them.
func (j *journal) differ(reads []read) bool {
	start := slices.MinFunc(reads, func(a, b read) int { return cmp.Compare(a.start, b.start) }).start
	end := slices.MaxFunc(reads, func(a, b read) int { return cmp.Compare(a.end(), b.end()) }).end()
	now := make([]byte, end-start)
	if j.Host.ReadMemory(now, start) != nil {
		return true
	}
	return slices.ContainsFunc(reads, func(r read) bool { return !bytes.HasPrefix(now[r.start-start:], r.data) })
}
