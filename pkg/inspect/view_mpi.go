package inspect

import (
	"iter"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// libraryView implements [mpi.Library]. It keeps a reader from a process that may be running again.
type libraryView struct {
	view   *View
	reader mpi.Library
}

// during ends an iterator with the view's error once the view has ended.
func during[T any](view *View, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if !yieldWhileOpen(view, items, yield) {
			return
		}
		if err := view.ended(); err != nil {
			var none T
			yield(none, err)
		}
	}
}

// yieldWhileOpen reports whether the loop's body wants more.
func yieldWhileOpen[T any](view *View, items iter.Seq2[T, error], yield func(T, error) bool) bool {
	if view.ended() != nil {
		return true
	}
	for item, err := range items {
		if view.ended() != nil {
			return true
		}
		if !yield(item, err) {
			return false
		}
	}
	return true
}

func (l libraryView) Info() mpi.Info {
	if l.view.ended() != nil {
		return mpi.Info{Rank: mpi.Unknown, Size: mpi.Unknown}
	}
	return l.reader.Info()
}

func (l libraryView) CommunicatorsChanged() (bool, error) {
	if err := l.view.ended(); err != nil {
		return true, err
	}
	return l.reader.CommunicatorsChanged()
}

func (l libraryView) Window(comm mpi.Communicator) *mpi.Window {
	if l.view.ended() != nil {
		return nil
	}
	return l.reader.Window(comm)
}

func (l libraryView) Communicators() iter.Seq2[mpi.Communicator, error] {
	return during(l.view, l.reader.Communicators())
}

func (l libraryView) Sends(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return during(l.view, l.reader.Sends(comm))
}

func (l libraryView) Receives(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return during(l.view, l.reader.Receives(comm))
}

func (l libraryView) Unexpected(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return during(l.view, l.reader.Unexpected(comm))
}

func (l libraryView) Channels(comm mpi.Communicator) iter.Seq2[mpi.Channel, error] {
	return during(l.view, l.reader.Channels(comm))
}

func (l libraryView) Collectives(comm mpi.Communicator) iter.Seq2[mpi.Collective, error] {
	return during(l.view, l.reader.Collectives(comm))
}

func (l libraryView) Calls() iter.Seq2[mpi.Call, error] {
	return during(l.view, l.reader.Calls())
}
