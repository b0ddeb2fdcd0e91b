package pthread

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/layout"
)

// fields resolves the layout on first use. It gives nil if none fits.
func (r *Reader) fields() *fields {
	if r.bound.Fields != nil || r.bound.Err != nil {
		return r.bound.Fields
	}
	need := resolve.Need{
		Runtime:           Name,
		Declarations:      declarations(),
		Derived:           assume(r.process.ABI().PthreadIDOffset()).Entries,
		MeasuredIsCertain: true,
		// glibc's debug information takes long to load, and these members have never moved.
		NoDWARF: true,
	}
	if library := threadLibrary(r.process.Image); library != nil {
		need.Modules = []*image.Module{library}
		need.Check = func(table layout.Table) error { return r.check(library, bindFields(table)) }
		r.readDescriptors(library, need.Derived)
	}
	r.bound = resolve.Bind(r.process.Layouts, need, bindFields)
	return r.bound.Fields
}

// threadLibrary gives the module that implements threads, or nil. Before glibc 2.34 that is libpthread.
func threadLibrary(img *image.Image) *image.Module {
	for _, module := range img.Modules() {
		isGlibc := module.NameHasPrefix("libc.so.6", "libc-2", "libpthread")
		if isGlibc && module.Exports("pthread_create") {
			return module
		}
	}
	return nil
}

// assume lays out the structures as glibc 2.17 and later have them.
func assume(idOffset int64) resolve.Builder {
	const intSize = 4
	b := resolve.NewBuilder(declarations())
	f := bindFields(layout.Table{})

	// struct __pthread_mutex_s in bits/struct_mutex.h, a public header.
	mutex := b.Assumed("pthread_mutex_t")
	mutex.Member(f.Mutex.Lock.Name)
	mutex.Skip("__data.__count", intSize)
	mutex.Member(f.Mutex.Owner.Name)
	mutex.Skip("__data.__nusers", intSize)
	mutex.Member(f.Mutex.Kind.Name)

	// struct pthread in nptl/descr.h, which is not installed. Sanitizers and debuggers rely on the place of tid.
	thread := b.Assumed("pthread").At(idOffset)
	thread.Member(f.Thread.ID.Name)
	thread.At(stack.SmallestControlBlock).End()
	return b
}

// A member's descriptor has three numbers: its size in bits, a count, and its offset.
const (
	descriptorBits   = 0
	descriptorOffset = 2
)

// readDescriptors takes what glibc publishes of struct pthread for libthread_db. Before 2.34, stripping removes that.
func (r *Reader) readDescriptors(library *image.Module, entries map[string]layout.Entry) {
	f := bindFields(layout.Table{})
	if symbol, ok := library.Lookup("_thread_db_pthread_tid"); ok {
		descriptor := r.process.At(symbol.Address)
		entry := layout.Entry{
			Offset: int64(descriptor.Uint32Element(descriptorOffset)),
			Size:   int64(descriptor.Uint32Element(descriptorBits)) / 8,
			Source: layout.FromRuntime,
		}
		if descriptor.Err() == nil {
			entries[f.Thread.ID.Name] = entry
		}
	}
	if symbol, ok := library.Lookup("_thread_db_sizeof_pthread"); ok {
		if size := r.process.At(symbol.Address).Uint32Element(0); size != 0 {
			entries[f.Thread.Whole.Name] = layout.Entry{Size: int64(size), Source: layout.FromRuntime}
		}
	}
}

// check holds a layout against a tiny function that tests a mutex's kind, and then makes the calling thread its owner.
func (r *Reader) check(library *image.Module, f *fields) error {
	const witness = "pthread_mutex_consistent"
	function, _ := library.Lookup(witness)
	used := slices.Collect(r.process.Analyser().FieldsUsed(function.Code()))
	if len(used) == 0 {
		// The code is not at hand, as in a core without its libraries.
		return nil
	}
	for _, member := range []layout.Field[int32]{f.Mutex.Kind, f.Mutex.Owner, f.Thread.ID} {
		if !slices.Contains(used, member.Offset) {
			return fmt.Errorf("%s does not use %s at offset %d", witness, member.Name, member.Offset)
		}
	}
	return nil
}
