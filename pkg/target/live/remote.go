package live

// This file knows which memory of a process is mapped from a file system that has a server.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/linux/remotefs"
	"github.com/rankscope/rankscope/pkg/target"
)

// remoteMapping is memory whose pages may have to be fetched from a server.
type remoteMapping struct {
	linuxabi.Mapping
	mount *remotefs.Mount
	// isModule is false for a file of data.
	isModule bool
}

func (p *Process) noteRemoteMappings(mappings []linuxabi.Mapping, modules []target.Module) {
	p.remote = nil
	mounts := remotefs.Mounts(p.livingThread)
	if len(mounts) == 0 {
		return
	}
	for _, mapping := range mappings {
		device := mapping.Device.String()
		i := slices.IndexFunc(mounts, func(mount remotefs.Mount) bool { return mount.Device == device })
		if i < 0 {
			continue
		}
		isModule := slices.ContainsFunc(modules, func(module target.Module) bool {
			return module.Start <= mapping.Start && mapping.Start < module.End
		})
		if isModule {
			// The answer is kept, so that no stop has to wait for it.
			mounts[i].Answers()
		}
		p.remote = append(p.remote, remoteMapping{Mapping: mapping, mount: &mounts[i], isModule: isModule})
	}
}

// remoteMappingIn gives the first that overlaps a range, or nil.
func (p *Process) remoteMappingIn(start target.Address, size int) *remoteMapping {
	for i := range p.remote {
		if mapping := &p.remote[i]; start < mapping.End && mapping.Start < start.Add(int64(size)) {
			return mapping
		}
	}
	return nil
}

func (m *remoteMapping) file() target.MappedFile {
	return target.MappedFile{Path: m.Path, Mount: m.mount.Point, FileSystem: m.mount.Type}
}
