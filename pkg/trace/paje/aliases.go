package paje

// wordMap finds items by a word of a line. Most such words are numbers below 100, which need no hashing.
type wordMap[T any] struct {
	byWord map[string]*T
	// bySmallNumber repeats the items whose words are such numbers.
	bySmallNumber *[100]*T
}

func (m *wordMap[T]) put(word []byte, item *T) {
	if m.byWord == nil {
		m.byWord = map[string]*T{}
	}
	m.byWord[string(word)] = item
	if number := smallNumber(word); number >= 0 {
		if m.bySmallNumber == nil {
			m.bySmallNumber = new([100]*T)
		}
		m.bySmallNumber[number] = item
	}
}

// get gives nil for an unknown word.
func (m *wordMap[T]) get(word []byte) *T {
	if number := smallNumber(word); number >= 0 && m.bySmallNumber != nil {
		return m.bySmallNumber[number]
	}
	return m.byWord[string(word)]
}

// smallNumber gives -1 for anything but 0 to 99 without a leading zero.
func smallNumber(word []byte) int {
	switch {
	case len(word) == 1 && isDigit(word[0]):
		return int(word[0] - '0')
	case len(word) == 2 && word[0] != '0' && isDigit(word[0]) && isDigit(word[1]):
		return int(word[0]-'0')*10 + int(word[1]-'0')
	default:
		return -1
	}
}

func isDigit(char byte) bool { return char-'0' <= 9 }

// aliasTable finds types, containers or values by their aliases, and else by a name that only one has.
type aliasTable[T any] struct {
	byAlias wordMap[T]
	// byName holds nil for a name that several items have.
	byName map[string]*T
}

// add reports false if the alias is taken. An item without an alias has its name for one.
func (t *aliasTable[T]) add(alias, name []byte, item *T) bool {
	if len(alias) == 0 {
		alias = name
	}
	if t.byAlias.get(alias) != nil {
		return false
	}
	t.byAlias.put(alias, item)

	if t.byName == nil {
		t.byName = map[string]*T{}
	}
	if _, ambiguous := t.byName[string(name)]; ambiguous {
		t.byName[string(name)] = nil
	} else {
		t.byName[string(name)] = item
	}
	return true
}

// find gives nil for a word that names no one item.
func (t *aliasTable[T]) find(word []byte) *T {
	if item := t.byAlias.get(word); item != nil {
		return item
	}
	return t.byName[string(word)]
}
