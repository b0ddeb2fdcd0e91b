package fakeproc

import (
	"encoding/hex"
	"strings"
)

// Hex decodes a listing: bytes in hexadecimal, with a comment after ";" on any line. It panics at anything else.
func Hex(listing string) []byte {
	var digits strings.Builder
	for line := range strings.Lines(listing) {
		code, _, _ := strings.Cut(line, ";")
		digits.WriteString(strings.Join(strings.Fields(code), ""))
	}
	data, err := hex.DecodeString(digits.String())
	if err != nil {
		panic(err)
	}
	return data
}
