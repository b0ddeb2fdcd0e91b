package elffile

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/remotefs"
)

const systemDebugFolder = "/usr/lib/debug"

// debugLink is the content of .gnu_debuglink.
type debugLink struct {
	// name is empty if the file has no link.
	name     string
	checksum uint32
}

func (f *File) debugLink() debugLink {
	const checksumSize = 4
	data := sectionData(f.elf.Section(".gnu_debuglink"))
	if len(data) <= checksumSize {
		return debugLink{}
	}
	return debugLink{
		name:     filepath.Base(CString(data)),
		checksum: binary.LittleEndian.Uint32(data[len(data)-checksumSize:]),
	}
}

func (l debugLink) matches(file io.Reader) bool {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, file)
	return err == nil && sum.Sum32() == l.checksum
}

// findDebugFile looks for a separate debug file, and gives nil if there is none.
func (f *File) findDebugFile() *File {
	id := f.buildID()
	link := f.debugLink()
	for _, path := range f.debugFilePaths(id, link) {
		if path == f.Path {
			continue
		}
		handle, err := remotefs.Open(path)
		if err != nil {
			continue
		}
		candidate, err := New(handle, path)
		if err == nil && isSameBuild(candidate, io.NewSectionReader(handle, 0, math.MaxInt64), id, link) {
			f.debugFileHandle = handle
			return candidate
		}
		_ = handle.Close()
	}
	return nil
}

func isSameBuild(candidate *File, content io.Reader, id string, link debugLink) bool {
	if id != "" {
		return candidate.buildID() == id
	}
	return link.matches(content)
}

// debugFilePaths lists the places where gdb looks: by build id, then by debug link.
func (f *File) debugFilePaths(id string, link debugLink) []string {
	roots, folders := f.searchPlaces()
	var paths []string
	if len(id) > 2 {
		for _, root := range roots {
			paths = append(paths, filepath.Join(root, systemDebugFolder, ".build-id", id[:2], id[2:]+".debug"))
		}
	}
	if link.name == "" {
		return paths
	}
	for _, root := range roots {
		folders = append(folders, filepath.Join(root, systemDebugFolder, filepath.Dir(f.Path)))
	}
	for _, folder := range folders {
		paths = append(paths, filepath.Join(folder, link.name), filepath.Join(folder, ".debug", link.name))
	}
	return paths
}

// searchPlaces gives the file's roots and its own folders. A file that was opened
// below another root, that of a container or a sysroot, has its debug files there.
func (f *File) searchPlaces() (roots, folders []string) {
	roots = []string{"/"}
	folders = []string{filepath.Dir(f.Path)}
	opened, onDisk := f.reader.(interface{ Name() string })
	if !onDisk || opened.Name() == f.Path {
		return roots, folders
	}
	if root, below := strings.CutSuffix(opened.Name(), f.Path); below {
		roots = append(roots, root)
	}
	return roots, append(folders, filepath.Dir(opened.Name()))
}
