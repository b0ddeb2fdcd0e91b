package elffile

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const systemDebugRoot = "/usr/lib/debug"

// findDebugFile looks for a separate debug file where gdb does: by build id,
// then by debug link. A file of another build is passed over.
func (f *File) findDebugFile() *File {
	id := f.buildID()
	link := sectionData(f.elf.Section(".gnu_debuglink"))
	// A file that was opened below another root, that of a container or a sysroot, has its debug files there.
	roots, folders := []string{"/"}, []string{filepath.Dir(f.Path)}
	if opened, ok := f.reader.(*os.File); ok && opened.Name() != f.Path {
		if root, below := strings.CutSuffix(opened.Name(), f.Path); below {
			roots = append(roots, root)
		}
		folders = append(folders, filepath.Dir(opened.Name()))
	}
	var paths []string
	for _, root := range roots {
		if len(id) > 2 {
			paths = append(paths, filepath.Join(root, systemDebugRoot, ".build-id", id[:2], id[2:]+".debug"))
		}
		folders = append(folders, filepath.Join(root, systemDebugRoot, folders[0]))
	}
	for _, folder := range folders {
		if name := filepath.Base(CString(link)); len(link) > 4 {
			paths = append(paths, filepath.Join(folder, name), filepath.Join(folder, ".debug", name))
		}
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
