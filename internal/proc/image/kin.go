package image

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
)

// Kin is what processes share that have loaded the same files, as the ranks of a job have.
type Kin struct {
	// exporters has, for each name, the FileKey of the module that defines it, or "".
	exporters sync.Map
	notes     sync.Map
}

// Note leaves something for kindred processes, in place of any earlier note of its type.
//
// Deprecated: use Share.
func Note[T any](kin *Kin, note *T) { kin.notes.Store(reflect.TypeFor[T](), note) }

// Noted gives such a note, which must not be changed, or nil.
//
// Deprecated: use Shared.
func Noted[T any](kin *Kin) *T {
	stored, _ := kin.notes.Load(reflect.TypeFor[T]())
	note, _ := stored.(*T)
	return note
}

// Share leaves a value for all processes that have loaded the same files, in place of any earlier one of its type.
func Share[T any](img *Image, value *T) { Note(img.kin, value) }

// Shared gives what [Share] has left, which must not be changed, or nil.
func Shared[T any](img *Image) *T { return Noted[T](img.kin) }

func (files *Files) kinOf(modules []*Module) *Kin {
	var keys []string
	for _, module := range modules {
		if module.FileKey == "" && module.Path != linuxabi.VDSO {
			return &Kin{}
		}
		keys = append(keys, module.FileKey)
	}
	if len(keys) == 0 {
		return &Kin{}
	}
	// Libraries fill the gaps of each address space in another order.
	slices.Sort(keys[1:])
	shared, _ := files.kin.LoadOrStore(strings.Join(keys, "\x00"), &Kin{})
	return shared.(*Kin)
}

// exporter finds a name in the module in which a kindred process has.
func (img *Image) exporter(name string) (symbol Symbol, known bool) {
	key, known := img.kin.exporters.Load(name)
	if !known || key == "" {
		return Symbol{}, known
	}
	return img.modules[slices.IndexFunc(img.modules, func(m *Module) bool { return m.FileKey == key })].Lookup(name)
}

func (img *Image) noteExporter(name string, module *Module) {
	if module == nil {
		img.kin.exporters.Store(name, "")
	} else if module.FileKey != "" {
		img.kin.exporters.Store(name, module.FileKey)
	}
}
