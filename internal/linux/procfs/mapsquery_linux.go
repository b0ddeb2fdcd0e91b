package procfs

// Since Linux 6.11 the file maps answers questions about single mappings. That takes half the time of its
// text, for which the kernel works out and escapes the path of every mapping.

import (
	"errors"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/target"
)

// mappingQuery is the kernel's struct procmap_query.
type mappingQuery struct {
	size, flags, address    uint64
	start, end, permissions uint64
	_, offset, inode        uint64
	major, minor            uint32
	nameSize, _             uint32
	name                    *byte
	_                       uint64
}

const (
	procmapQuery    = 0xc0686611 // PROCMAP_QUERY
	queryWritable   = 0x02
	queryExecutable = 0x04
	queryOrNext     = 0x10
	queryOnlyFiles  = 0x20
)

// mappingsFile is a process's file maps.
type mappingsFile struct {
	fd    int
	query mappingQuery
	name  [unix.PathMax]byte
}

// queryMappings gives what parseMaps does. It fails on an older kernel, and for a thread that has exited.
func queryMappings(id int, vdso target.Address) ([]linuxabi.Mapping, error) {
	fd, err := unix.Open(Path(id, "maps"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	file := &mappingsFile{fd: fd}
	mappings, err := file.ofFiles()
	if err != nil || vdso == 0 {
		return mappings, err
	}
	if err := file.ask(vdso, 0, true); err != nil {
		return nil, err
	}
	if file.path() != linuxabi.VDSO {
		return nil, errors.New("the vdso has moved")
	}
	return linuxabi.InsertMapping(mappings, file.mapping(linuxabi.VDSO)), nil
}

func (f *mappingsFile) ofFiles() ([]linuxabi.Mapping, error) {
	const usualCount = 400
	mappings := make([]linuxabi.Mapping, 0, usualCount)
	var previous mappingQuery
	path := ""
	for {
		// A library ends with its data, so another file is likely to follow.
		hasName := previous.permissions&queryWritable != 0
		err := f.ask(target.Address(previous.end), queryOrNext|queryOnlyFiles, hasName)
		q := &f.query
		isSameFile := q.inode == previous.inode && q.major == previous.major && q.minor == previous.minor
		if err == nil && !hasName && (!isSameFile || q.offset == 0) {
			hasName = true
			err = f.ask(target.Address(q.start), queryOrNext|queryOnlyFiles, hasName)
		}
		if hasName {
			path = f.path()
		}
		if errors.Is(err, unix.ENOENT) {
			return mappings, nil
		}
		if err != nil {
			return nil, err
		}
		previous = *q
		if path != "" && path[0] == '/' {
			mappings = append(mappings, f.mapping(path))
		}
	}
}

func (f *mappingsFile) ask(address target.Address, flags uint64, withName bool) error {
	f.query = mappingQuery{size: uint64(unsafe.Sizeof(f.query)), flags: flags, address: uint64(address)}
	if withName {
		f.query.name = &f.name[0]
		f.query.nameSize = uint32(len(f.name))
	}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(f.fd), procmapQuery, uintptr(unsafe.Pointer(&f.query)))
	if errno != 0 {
		return errno
	}
	return nil
}

// path is that of the last answer, whose size counts a final zero.
func (f *mappingsFile) path() string { return string(f.name[:max(f.query.nameSize, 1)-1]) }

func (f *mappingsFile) mapping(path string) linuxabi.Mapping {
	q := &f.query
	mapping := linuxabi.Mapping{
		Device:      linuxabi.Device{Major: uint64(q.major), Minor: uint64(q.minor)},
		Start:       target.Address(q.start),
		End:         target.Address(q.end),
		Offset:      q.offset,
		Path:        path,
		MayHoldCode: q.permissions&queryExecutable != 0,
	}
	if mapping.Offset == 0 {
		mapping.FileKey = fileKey(mapping, strconv.FormatUint(q.inode, 10))
	}
	return mapping
}
