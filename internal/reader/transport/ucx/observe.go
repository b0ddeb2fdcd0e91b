package ucx

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
)

// evidence is what libucp's exported functions show of a request. The application's handle points just past the
// request, so a function that is given a handle uses negative offsets.
type evidence struct {
	// flagsFromEnd is the negative offset at which ucp_request_is_completed reads the flags, or 0.
	flagsFromEnd int64
	// receiveTestOffsets are the negative offsets that ucp_tag_recv_request_test uses. It copies recv.tag.info.
	receiveTestOffsets []int64
	// receiveStores and sendStores are the words that ucp_tag_recv_nbx and ucp_tag_send_nbx write.
	receiveStores map[int64]bool
	sendStores    map[int64]bool
	// sendTagStores are the offsets at which ucp_tag_send_nbx is seen to store its tag argument.
	sendTagStores []int64
}

func observe(img *image.Image, libucp *image.Module) evidence {
	const tagArgument = 3
	analyser := img.Analyser()
	code := func(function string) arch.Code {
		symbol, _ := libucp.Lookup(function)
		return symbol.Code()
	}
	negativeOffsets := func(function string) []int64 {
		offsets := slices.Collect(analyser.FieldsUsed(code(function)))
		return slices.DeleteFunc(offsets, func(offset int64) bool { return offset >= 0 })
	}
	seen := evidence{
		receiveTestOffsets: negativeOffsets("ucp_tag_recv_request_test"),
		receiveStores:      analyser.FieldsStored(code("ucp_tag_recv_nbx")),
		sendStores:         analyser.FieldsStored(code("ucp_tag_send_nbx")),
		sendTagStores:      analyser.FieldsStoringArgument(code("ucp_tag_send_nbx"), tagArgument),
	}
	if offsets := negativeOffsets("ucp_request_is_completed"); len(offsets) > 0 {
		seen.flagsFromEnd = offsets[0]
	}
	return seen
}
