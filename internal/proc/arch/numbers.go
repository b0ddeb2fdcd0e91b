package arch

// Truncate keeps the low width bytes of a number.
func Truncate(number uint64, width int) uint64 {
	unused := 64 - 8*width
	return number << unused >> unused
}

// Signed extends the sign of a number of width bytes.
func Signed(number uint64, width int) int64 {
	unused := 64 - 8*width
	return int64(number<<unused) >> unused
}

// WithBytes replaces size bytes of a word, from a bit upwards.
func WithBytes(word uint64, shift, size int, number uint64) uint64 {
	mask := Truncate(^uint64(0), size) << shift
	return word&^mask | number<<shift&mask
}
