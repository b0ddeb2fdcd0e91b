package snapshot

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// These files are of format 1. The second has MPI, OpenMP and fabric counters.
const (
	haloPath   = "../../examples/halo.snapshot"
	hybridPath = "../../testdata/format1/hybrid.snapshot"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readFile(path string) []byte {
	return must(os.ReadFile(path))
}

func encoded(s *Snapshot) []byte {
	var file bytes.Buffer
	if err := s.Write(&file); err != nil {
		panic(err)
	}
	return file.Bytes()
}

func readBytes(file []byte) (*Snapshot, error) {
	return Read(bytes.NewReader(file))
}

// unpackedBlocks gives the content of each block of a format 2 file.
func unpackedBlocks(file []byte) [][]byte {
	source := bufio.NewReader(bytes.NewReader(file))
	must(readFirstLine(source))
	u := &unpacker{stream: &blockStream{source: source, budget: &memoryBudget{}}}
	defer u.close()
	var blocks [][]byte
	for {
		content, found, err := u.next()
		if !must(found, err) {
			return blocks
		}
		blocks = append(blocks, bytes.Clone(content))
	}
}

var testPacker = must(newPacker(1))

// fileOfBlocks is the inverse of unpackedBlocks.
func fileOfBlocks(blocks ...[]byte) []byte {
	file := bytes.NewBufferString("rankscope snapshot 2\n")
	for _, content := range blocks {
		must(0, packedBlock{data: testPacker.EncodeAll(content, nil), unpackedSize: len(content)}.writeTo(file))
	}
	must(0, packedBlock{}.writeTo(file))
	return file.Bytes()
}

// withParts returns the file of a snapshot that fits one block, after change has edited its parts.
func withParts(s *Snapshot, change func(root *part)) []byte {
	root := must(parseParts(unpackedBlocks(encoded(s))[0], &memoryBudget{}))
	change(root)
	return fileOfBlocks(root.marshal(nil))
}

func partAt(t *testing.T, p *part, path ...string) *part {
	t.Helper()
	for _, name := range path {
		p = p.find(name)
	}
	if p == nil {
		t.Fatalf("there is no part %v", path)
	}
	return p
}

// jobOf makes passes with the given ranks. Each rank has its own MPI state, which never changes.
func jobOf(ranksOfPasses ...[]int) *Snapshot {
	s := &Snapshot{}
	for _, ranks := range ranksOfPasses {
		var pass Pass
		for _, rank := range ranks {
			pass.Processes = append(pass.Processes, Process{
				Rank: mpi.Value(rank),
				PID:  1000 + rank,
				Host: fmt.Sprint("node", rank/100),
				MPI:  &MPI{Info: mpi.Info{Rank: mpi.Value(rank)}},
			})
		}
		s.Passes = append(s.Passes, pass)
	}
	return s
}

func ranksFrom(start, end int) []int {
	var ranks []int
	for rank := start; rank < end; rank++ {
		ranks = append(ranks, rank)
	}
	return ranks
}
