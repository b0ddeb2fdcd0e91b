package linuxabi

import (
	"bytes"
	"fmt"

	"github.com/rankscope/rankscope/pkg/target"
)

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

// OpenVDSO copies the vdso, which has no file, out of a target's memory.
func OpenVDSO(memory target.Memory, module target.Module) (target.File, error) {
	const maxSize = 1 << 20
	image := make([]byte, min(module.End-module.Start, maxSize))
	if err := memory.ReadMemory(image, module.Start); err != nil {
		return nil, fmt.Errorf("reading the vdso: %w", err)
	}
	return memoryFile{bytes.NewReader(image)}, nil
}
