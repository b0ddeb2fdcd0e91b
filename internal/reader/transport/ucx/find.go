package ucx

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	// searchedBytes is how far into a worker its matcher and its pool lie at most.
	searchedBytes = 1536
	// lowestPointer tells addresses from small numbers.
	lowestPointer = 1 << 16
)

// workerBytes is the start of what may be a worker.
type workerBytes [searchedBytes]byte

func (b *workerBytes) pointer(offset int64) target.Address {
	return target.Address(binary.LittleEndian.Uint64(b[offset:]))
}

// WorkerAt reports whether an address is a worker's. Its members move with every option of the build, so the
// matcher is known by its shape and the pool by its name.
func (l *Library) WorkerAt(address target.Address) (Worker, bool) {
	var raw workerBytes
	if address%word != 0 || l.ReadMemory(raw[:], address) != nil {
		return Worker{}, false
	}
	matcher, ok := l.findMatcher(address, &raw)
	if !ok {
		return Worker{}, false
	}
	// The pool comes before the matcher. It is two pointers: to its free list, and to its data.
	for pool := int64(0); pool+word < matcher; pool += word {
		if chunks, ok := l.findChunks(raw.pointer(pool + word)); ok {
			return Worker{
				Address: address,
				library: l,
				matcher: address.Add(matcher),
				pool:    address.Add(pool),
				chunks:  chunks,
				search:  &fifoSearch{},
			}, true
		}
	}
	return Worker{}, false
}

// findMatcher returns the offset of the first thing in a worker that is shaped like a ucp_tag_match_t.
func (l *Library) findMatcher(worker target.Address, raw *workerBytes) (int64, bool) {
	f := l.fields
	buckets := f.Matcher.Buckets.Offset
	wildcardsTail := f.Matcher.Wildcards.Offset + f.Queue.Tail.Offset
	unexpected := f.Matcher.Unexpected.Offset
	unexpectedBuckets := f.Matcher.UnexpectedBuckets.Offset
	size := max(buckets, wildcardsTail, unexpected, unexpectedBuckets) + word
	for at := int64(0); at+size <= searchedBytes; at += word {
		// This test needs no further read, and most places fail it.
		lowest := min(raw.pointer(at+buckets), raw.pointer(at+wildcardsTail),
			raw.pointer(at+unexpected), raw.pointer(at+unexpectedBuckets))
		if lowest > lowestPointer && l.isMatcher(l.At(worker.Add(at))) {
			return at, true
		}
	}
	return 0, false
}

// isMatcher tests a matcher's two lists, and the first buckets of both its hash tables.
func (l *Library) isMatcher(matcher layout.Cursor) bool {
	const testedBuckets = 3
	f := l.fields
	for i := range int64(testedBuckets) {
		queue := l.At(matcher.Pointer(f.Matcher.Buckets).Add(i * f.Queue.Whole.Size))
		list := l.At(matcher.Pointer(f.Matcher.UnexpectedBuckets).Add(i * f.Link.Whole.Size))
		if !l.isQueue(queue, matcher.Address()) || !l.isList(list) {
			return false
		}
	}
	wildcards := matcher.Inner(f.Matcher.Wildcards)
	return l.isQueue(wildcards, matcher.Address()) && l.isList(matcher.Inner(f.Matcher.Unexpected))
}

// isQueue looks at the tail. That of an empty queue is the queue itself. Any other is a receive, which names the
// worker that holds the matcher.
func (l *Library) isQueue(queue layout.Cursor, matcher target.Address) bool {
	f := l.fields
	tail := queue.Pointer(f.Queue.Tail)
	if tail == queue.Address() {
		return true
	}
	// Most candidates have no pointer here, and a read that fails costs two system calls.
	if tail <= lowestPointer || tail%word != 0 {
		return false
	}
	worker := l.At(tail.Add(-f.Receive.Link.Offset)).Pointer(f.Receive.Worker)
	return matcher-worker < searchedBytes
}

func (l *Library) isList(list layout.Cursor) bool {
	return list.Follow(l.fields.Link.Next).Pointer(l.fields.Link.Previous) == list.Address()
}

// findChunks recognises the ucs_mpool_data_t of the pool of requests, and returns the address of its member chunks.
// The structure has grown over the releases, but it ends with chunks, ops and name.
func (l *Library) findChunks(data target.Address) (target.Address, bool) {
	const poolName = "ucp_requests"
	const firstWord, endWord = 4, 16
	if data <= lowestPointer {
		return 0, false
	}
	for i := firstWord; i < endWord; i++ {
		if l.At(data).Element(i).Text(len(poolName)+1) == poolName {
			return data.Add(int64(i-2) * word), true
		}
	}
	return 0, false
}

// Distinct keeps one worker for each matcher, since a pointer to just before a worker passes for it too.
func Distinct(workers []Worker) []Worker {
	slices.SortFunc(workers, func(a, b Worker) int { return cmp.Compare(b.Address, a.Address) })
	return slices.CompactFunc(workers, func(a, b Worker) bool { return a.matcher == b.matcher })
}
