package elffile

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

const systemDebugRoot = "/usr/lib/debug"

// findDebugFile looks for a separate debug file where gdb does: by build id,
// then by debug link. A file of another build is passed over.
func (f *File) findDebugFile() *File {
	id := f.buildID()
	var paths []string
	if len(id) > 2 {
		paths = append(paths, filepath.Join(systemDebugRoot, ".build-id", id[:2], id[2:]+".debug"))
	}
	link := sectionData(f.elf.Section(".gnu_debuglink"))
	if len(link) > 4 {
		dir, name := filepath.Dir(f.Path), filepath.Base(CString(link))
		paths = append(paths, filepath.Join(dir, name), filepath.Join(dir, ".debug", name), filepath.Join(systemDebugRoot, dir, name))
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || path == f.Path {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		separate, err := New(file, path)
		if err == nil && (id != "" && separate.buildID() == id || id == "" && matchesLink(file, link)) {
			f.separateFile = file
			return separate
		}
		_ = file.Close()
	}
	return nil
}

// matchesLink checks the checksum that ends a debug link.
func matchesLink(file io.Reader, link []byte) bool {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, file)
	return err == nil && sum.Sum32() == binary.LittleEndian.Uint32(link[len(link)-4:])
}
