package symbolic

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
)

// WordStore copies the whole of one register to an offset from another.
type WordStore struct {
	Source, Base arch.Register
	Offset       int64
}

// FieldsStoringArgument is that of [arch.AccessorAnalyser]. storesOf tells what an instruction stores.
func (d *Dataflow[I]) FieldsStoringArgument(n int, storesOf func(I) []WordStore) []int64 {
	firstByBase := map[arch.Register]int64{}
	for _, inst := range d.Instructions() {
		for _, store := range storesOf(inst) {
			if _, known := firstByBase[store.Base]; known {
				continue
			}
			if d.StateBefore(inst.Address()).storesArgument(store, n) {
				firstByBase[store.Base] = store.Offset
			}
		}
	}
	var offsets []int64
	for _, base := range slices.Sorted(maps.Keys(firstByBase)) {
		offsets = append(offsets, firstByBase[base])
	}
	return offsets
}

// storesArgument takes the nil of a place that is not reached.
func (s *State) storesArgument(store WordStore, n int) bool {
	return s != nil && s.Registers[store.Base].origin != stackAddress && s.Registers[store.Source].IsArgument(n)
}
