package stack

import (
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// LocalAt finds the variable of a frame's function that holds an address. That takes debug information.
func LocalAt(img *image.Image, frame Frame, address target.Address) (image.Symbol, bool) {
	if frame.Module == nil {
		return image.Symbol{}, false
	}
	file, err := frame.Module.File()
	if err != nil {
		return image.Symbol{}, false
	}
	w := walk{img: img, convention: img.ABI().Convention()}
	frame.Registers.Set(w.convention.StackPointer, uint64(frame.SP))
	for _, local := range file.Locals(frame.Module.FileAddress(frame.Position())) {
		location, isInMemory := w.evaluate(local.Location, &frame)
		start := target.Address(location)
		if isInMemory && start <= address && address < start.Add(local.Size) {
			return image.Symbol{Name: local.Name, Address: start, Size: local.Size}, true
		}
	}
	return image.Symbol{}, false
}
