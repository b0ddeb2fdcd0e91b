package syscalls

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

func (p *pass) mountsOf(pid, reader int) []procfs.Mount {
	mounts, known := p.mounts[pid]
	if !known {
		mounts, _ = procfs.Mounts(reader)
		p.mounts[pid] = mounts
	}
	return mounts
}

// mountOf gives the zero value for a mount that has been detached, or is of another namespace.
func (p *pass) mountOf(file opening) procfs.Mount {
	mounts := p.mountsOf(file.pid, file.reader)
	i := slices.IndexFunc(mounts, func(mount procfs.Mount) bool { return mount.ID == file.info.MountID })
	if i < 0 {
		return procfs.Mount{}
	}
	return mounts[i]
}

// mountAbove follows a clean path from mount to mount, as the kernel does, so that one which is covered is not taken.
func mountAbove(mounts []procfs.Mount, file string) procfs.Mount {
	onPath := slices.DeleteFunc(slices.Clone(mounts), func(mount procfs.Mount) bool {
		return !liesIn(file, mount.Point)
	})
	slices.SortStableFunc(onPath, func(a, b procfs.Mount) int { return len(a.Point) - len(b.Point) })
	if len(onPath) == 0 {
		return procfs.Mount{}
	}
	current := onPath[0]
	for range onPath {
		next := slices.IndexFunc(onPath, func(mount procfs.Mount) bool {
			return mount.Parent == current.ID && mount.ID != current.ID
		})
		if next < 0 {
			break
		}
		current = onPath[next]
	}
	return current
}

func liesIn(file, folder string) bool {
	return strings.HasPrefix(file+"/", strings.TrimSuffix(folder, "/")+"/")
}

// isSameFile compares two descriptors. In another mount namespace, one path can be another file.
func (p *pass) isSameFile(a, b opening) bool {
	if a.info.Inode != b.info.Inode {
		return false
	}
	if a.info.MountID == b.info.MountID {
		// Without an inode, nothing tells the deleted files of one name apart.
		isAmbiguous := a.info.Inode == 0 && strings.HasSuffix(a.Target, " (deleted)")
		return a.Target == b.Target && !isAmbiguous
	}
	device := p.mountOf(a).Device
	return a.info.Inode != 0 && device != "" && device == p.mountOf(b).Device
}
