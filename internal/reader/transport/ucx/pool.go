package ucx

import (
	"iter"
	"math/bits"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// chunk is one piece of a pool's memory: an array of elements, each a word and then a request.
type chunk struct {
	elements target.Address
	count    int64
	stride   int64
}

// requestsInUse ranges over the requests that are taken from the worker's pool. Damage fails the given walk.
func (w Worker) requestsInUse(walk layout.Cursor) iter.Seq[layout.Cursor] {
	return func(yield func(layout.Cursor) bool) {
		for _, c := range w.readChunks(walk) {
			for i := int64(0); i < c.count && walk.Err() == nil; i++ {
				// The word links a free element to the next, and in any other names the pool.
				element := walk.Moved(c.elements.Add(i * c.stride))
				inUse := element.Element(0).Address() == w.pool
				if inUse && !yield(element.Moved(element.Address()+word)) {
					return
				}
			}
		}
	}
}

func (w Worker) readChunks(walk layout.Cursor) []chunk {
	f := &w.library.fields.Chunk
	stride, alignment := w.elementShape(walk)
	var chunks []chunk
	visited := reader.Visited{}
	total := int64(0)
	for header := walk.Moved(w.chunks).Element(0); header.Address() != 0; header = header.Follow(f.Next) {
		c := chunk{elements: header.Pointer(f.Elements), count: int64(header.Uint32(f.Count)), stride: stride}
		total += c.count
		// The elements start behind the header, where their requests are aligned.
		gap := int64(c.elements - header.Address())
		switch {
		case !visited.Add(header.Address()):
			header.Fail(f.Next.Name, reader.Inconsistent("the chunks form a circle"))
		case c.count == 0 || total > maxItems:
			header.Fail(f.Count.Name, reader.Inconsistent("it is absurd"))
		case gap <= 0 || gap > 2*alignment || int64(c.elements+word)%alignment != 0:
			header.Fail(f.Elements.Name, reader.Inconsistent("they do not follow their chunk"))
		}
		chunks = append(chunks, c)
	}
	return chunks
}

// elementShape gives the distance between the pool's elements, and their alignment.
func (w Worker) elementShape(walk layout.Cursor) (stride, alignment int64) {
	// Requests are aligned to cache lines.
	const smallestLine, largestLine = 32, 1024
	f := w.library.fields
	data := walk.Moved(w.pool).Element(1)
	size := int64(data.Uint64(f.Pool.Size))
	alignment = int64(data.Uint64(f.Pool.Alignment))
	if alignment < smallestLine || alignment > largestLine || bits.OnesCount64(uint64(alignment)) != 1 {
		data.Fail(f.Pool.Alignment.Name, reader.Inconsistent("it is not the size of a cache line"))
		return 0, 0
	}
	if size < word+f.Request.Whole.Size || size > maxItems {
		data.Fail(f.Pool.Size.Name, reader.Inconsistent("it is not that of a request"))
	}
	return resolve.Align(size, alignment), alignment
}
