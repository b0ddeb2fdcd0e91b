// Package image joins a target's memory with the files that it has loaded, and
// resolves symbols across them.
package image

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/pkg/target"
)

// Image is one process's address space. It is not safe for concurrent use.
type Image struct {
	pageCache
	Target target.Target

	abi      arch.ABI
	analyser arch.Analyser

	files *Files
	// moduleSource is nil if the target's modules cannot be known.
	moduleSource target.Modules
	modules      []*Module
	byAddress    []*Module
	moduleSet    *moduleSet
	// symbols has the results of Lookup. The address is 0 for a name that was not found.
	symbols map[string]Symbol
	// closedMPI is nil until it is first needed.
	closedMPI **Module
	// pthreadOffset is the distance from a thread pointer to its pthread_t. It is valid if hasPthreadOffset is set.
	pthreadOffset    int64
	hasPthreadOffset bool
}

// New lists a target's modules. It opens none of them.
func New(t target.Target, files *Files) (*Image, error) {
	processor, ok := processors.ByName(t.Arch())
	if !ok {
		return nil, fmt.Errorf("the target is a %s process, and only %s can be read", t.Arch(), processors.Names())
	}
	img := &Image{
		pageCache:    pageCache{memory: t, sparePages: &files.sparePages},
		Target:       t,
		abi:          processor,
		files:        files,
		moduleSource: moduleSourceOf(t),
		symbols:      map[string]Symbol{},
	}
	_, img.isCostly = t.(costlyMemory)
	img.analyser = processor.Analyser(openMemory{image: img})
	if err := img.listModules(); err != nil {
		return nil, err
	}
	img.moduleSet = files.moduleSetOf(img.modules)
	return img, nil
}

func (img *Image) listModules() error {
	if img.moduleSource == nil {
		return nil
	}
	modules, err := img.moduleSource.Modules()
	if err != nil {
		return err
	}
	for _, module := range modules {
		img.modules = append(img.modules, &Module{Module: module, image: img})
	}
	img.byAddress = slices.Clone(img.modules)
	slices.SortFunc(img.byAddress, func(a, b *Module) int { return cmp.Compare(a.Start, b.Start) })
	return nil
}

// ABI gives the conventions of the process's processor.
func (img *Image) ABI() arch.ABI { return img.abi }

// Analyser reads facts out of the process's machine code, but for that of a closed library.
func (img *Image) Analyser() arch.Analyser { return img.analyser }

// Outdated reports whether the process may have loaded or dropped a file since [New].
func (img *Image) Outdated() bool {
	if len(img.modules) == 0 {
		return true
	}
	now, err := img.moduleSource.Modules()
	if err != nil {
		return true
	}
	return !slices.EqualFunc(now, img.modules, func(a target.Module, b *Module) bool { return a == b.Module })
}

// Modules lists the loaded files, the executable first.
func (img *Image) Modules() []*Module { return img.modules }

// ModuleAt returns the module that holds an address, or nil.
func (img *Image) ModuleAt(addr target.Address) *Module {
	after := sort.Search(len(img.byAddress), func(i int) bool { return img.byAddress[i].Start > addr })
	for _, module := range slices.Backward(img.byAddress[:after]) {
		if addr < module.End || module.hasDataAt(addr) {
			return module
		}
		// The kernel may put the vdso between the code and the data of the dynamic linker.
		if module.Path != linuxabi.VDSO {
			break
		}
	}
	return nil
}

// EndOfModules lies just past the highest one. It is 0 if there is none.
func (img *Image) EndOfModules() target.Address {
	if len(img.byAddress) == 0 {
		return 0
	}
	return img.byAddress[len(img.byAddress)-1].End
}

// MayBeStatic reports whether an address could be a module's code or data. Any
// but 0 could, in a target that lists no modules.
func (img *Image) MayBeStatic(addr target.Address) bool {
	if len(img.modules) == 0 {
		return addr != 0
	}
	return img.ModuleAt(addr) != nil
}

// CancelReadsWith makes walks through the heap fail once ctx has ended, until the
// returned function is called. Modules stay readable, because what is learned
// from them is kept for other processes.
func (img *Image) CancelReadsWith(ctx context.Context) (stop func()) {
	img.beforeFetch = func(addr target.Address) error {
		if ctx.Err() == nil || img.ModuleAt(addr) != nil {
			return nil
		}
		return fmt.Errorf("%w: %w", target.ErrUnreadable, context.Cause(ctx))
	}
	return func() { img.beforeFetch = nil }
}

// Word reads a 64-bit value.
func (img *Image) Word(addr target.Address) (uint64, error) {
	var raw [arch.WordSize]byte
	err := img.ReadMemory(raw[:], addr)
	return binary.LittleEndian.Uint64(raw[:]), err
}
