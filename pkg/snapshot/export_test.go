package snapshot

// The fuzzer is in another package, because the views that it calls import this one.
var (
	UnpackedBlocks = unpackedBlocks
	FileOfBlocks   = fileOfBlocks
)
