package image

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Pthread gives a thread's pthread_t, which is the address of its struct pthread.
// It gives 0, which means unknown, if the thread pointer is 0 or the distance between the two cannot be found.
func (img *Image) Pthread(threadPointer target.Address) target.Address {
	if threadPointer == 0 || !img.findPthreadOffset() {
		return 0
	}
	return threadPointer.Add(img.pthreadOffset)
}

// ThreadPointer undoes [Image.Pthread].
func (img *Image) ThreadPointer(pthread target.Address) target.Address {
	if pthread == 0 || !img.findPthreadOffset() {
		return 0
	}
	return pthread.Add(-img.pthreadOffset)
}

func (img *Image) findPthreadOffset() bool {
	if !img.hasPthreadOffset {
		img.pthreadOffset, img.hasPthreadOffset = img.analyser.PthreadOffset(func(name string) arch.Code {
			symbol, _ := img.Lookup(name)
			return symbol.Code()
		})
	}
	return img.hasPthreadOffset
}
