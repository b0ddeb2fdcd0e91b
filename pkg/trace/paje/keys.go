package paje

import (
	"hash/fnv"
	"strconv"
	"strings"
)

// The size of the Bloom filter. Each key sets a few bits in one of its words.
const (
	filterWords = 1 << 20
	bitsPerKey  = 6
)

// uniqueKeys gives each link a key of its own. Memory must not grow with the number of links, so the keys that have
// been used are held in a Bloom filter. A false hit only adds a needless suffix.
type uniqueKeys struct {
	filter []uint64
	links  int
}

// next keeps a link's key, unless that may have been used or is not plain. Then it adds "~" and the link's number.
func (u *uniqueKeys) next(key string) string {
	if u.filter == nil {
		u.filter = make([]uint64, filterWords)
	}
	u.links++
	word, mask := filterBits(key)
	mayBeUsed := u.filter[word]&mask == mask
	if mayBeUsed || !isPlainKey(key) {
		return key + "~" + strconv.Itoa(u.links)
	}
	u.filter[word] |= mask
	return key
}

func filterBits(key string) (word, mask uint64) {
	hasher := fnv.New64a()
	_, _ = hasher.Write([]byte(key))
	// FNV's high bits hardly depend on the last bytes, where keys differ, so the bits are mixed once more.
	const goldenRatio = 0x9e3779b97f4a7c15
	hash := hasher.Sum64() * goldenRatio
	hash ^= hash >> 32

	word = hash % filterWords
	hash /= filterWords
	for range bitsPerKey {
		mask |= 1 << (hash % 64)
		hash /= 64
	}
	return word, mask
}

// isPlainKey reports whether a key can equal no other once it is written: appendWord replaces none of its characters,
// and it has no "~".
func isPlainKey(key string) bool {
	isUnsafe := func(r rune) bool { return r <= ' ' || r >= '~' || r == '"' }
	return key != "" && !strings.ContainsFunc(key, isUnsafe)
}
