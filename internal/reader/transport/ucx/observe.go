package ucx

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
)

// evidence is what libucp's exported functions show of its structures. The application's handle points just past a
// request, so a function that is given a handle uses negative offsets.
type evidence struct {
	// flagsFromEnd is the negative offset at which ucp_request_is_completed reads the flags, or 0.
	flagsFromEnd int64
	// receiveTestOffsets are the negative offsets that ucp_tag_recv_request_test uses. It copies recv.tag.info.
	receiveTestOffsets []int64
	// receiveStores and sendStores are the words that ucp_tag_recv_nbx and ucp_tag_send_nbx write.
	receiveStores map[int64]bool
	sendStores    map[int64]bool
	// sendTagOffsets are those that ucp_tag_rndv_rts_pack uses, which copies a send's tag into a header, and then
	// those at which ucp_tag_send_nbx is seen to store its tag argument.
	sendTagOffsets []int64
	// probeOffsets are those that ucp_tag_probe_nb uses. It reads a message's size from behind its descriptor.
	probeOffsets []int64
}

func observe(img *image.Image, libucp *image.Module) evidence {
	const tagArgument = 3
	analyser := img.Analyser()
	code := func(function string) arch.Code {
		symbol, _ := libucp.Lookup(function)
		return symbol.Code()
	}
	usedOffsets := func(function string) []int64 { return slices.Collect(analyser.FieldsUsed(code(function))) }
	negativeOffsets := func(function string) []int64 {
		return slices.DeleteFunc(usedOffsets(function), func(offset int64) bool { return offset >= 0 })
	}
	seen := evidence{
		receiveTestOffsets: negativeOffsets("ucp_tag_recv_request_test"),
		receiveStores:      analyser.FieldsStored(code("ucp_tag_recv_nbx")),
		sendStores:         analyser.FieldsStored(code("ucp_tag_send_nbx")),
		sendTagOffsets: slices.Concat(
			usedOffsets("ucp_tag_rndv_rts_pack"),
			analyser.FieldsStoringArgument(code("ucp_tag_send_nbx"), tagArgument),
		),
		probeOffsets: usedOffsets("ucp_tag_probe_nb"),
	}
	if offsets := negativeOffsets("ucp_request_is_completed"); len(offsets) > 0 {
		seen.flagsFromEnd = offsets[0]
	}
	return seen
}
