package testjob

import (
	"encoding/binary"
	"testing"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// Altered shows a stopped process with some words of its memory replaced, to
// test damage on real structures. The process itself is not changed.
type Altered struct {
	*live.Process
	Words map[target.Address]uint64
}

// Image opens a process whose memory the test can seem to change.
func Image(t testing.TB, pid int) (*image.Image, *Altered) {
	t.Helper()
	process, err := live.Open(pid)
	check(t, err)
	altered := &Altered{Process: process}
	files := &image.Files{}
	t.Cleanup(func() { _ = files.Close() })
	img, err := image.New(altered, files)
	check(t, err)
	return img, altered
}

// ReadMemory implements [target.Memory].
func (a *Altered) ReadMemory(p []byte, addr target.Address) error {
	err := a.Process.ReadMemory(p, addr)
	for at, word := range a.Words {
		for i, b := range binary.LittleEndian.AppendUint64(nil, word) {
			offset := at.Add(int64(i)) - addr
			if offset < target.Address(len(p)) {
				p[offset] = b
			}
		}
	}
	return err
}
