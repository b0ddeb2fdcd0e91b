package openmpi

import (
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// ucxCodec unpacks the tag words of PML ucx. pml_ucx_request.h defines them.
type ucxCodec struct{ context, sender, tag transport.Bits }

const ucxTagWidth = 24

func newUCXCodec() ucxCodec {
	return ucxCodec{
		context: transport.Bits{Shift: 0, Width: 20},
		sender:  transport.Bits{Shift: 20, Width: 20},
		tag:     transport.Bits{Shift: 40, Width: ucxTagWidth},
	}
}

// Decode implements [transport.Codec]. It refuses a mask that the PML never makes.
func (c ucxCodec) Decode(entry transport.Entry) (transport.Envelope, bool) {
	envelope := transport.Envelope{
		Context: uint32(c.context.Unsigned(entry.Word)),
		Sender:  mpi.Value(c.sender.Unsigned(entry.Word)),
		Tag:     mpi.Value(c.tag.Signed(entry.Word)),
	}
	// MPI_ANY_TAG still compares the sign, so that it never takes the library's own messages.
	magnitude := transport.Bits{Shift: c.tag.Shift, Width: c.tag.Width - 1}
	anySource := c.sender.IgnoredBy(entry.Mask)
	anyTag := magnitude.IgnoredBy(entry.Mask)
	if anySource {
		envelope.Sender = mpi.Any
	}
	if anyTag {
		envelope.Tag = mpi.Any
	}
	validSender := anySource || c.sender.ComparedBy(entry.Mask)
	validTag := anyTag || c.tag.ComparedBy(entry.Mask)
	return envelope, c.context.ComparedBy(entry.Mask) && validSender && validTag
}
