package view

// orderedMap collects values under keys, and remembers the order in which the keys first appeared.
// The zero value is empty and ready for use.
type orderedMap[K comparable, V any] struct {
	keys []K
	// values has the value of each of the keys.
	values []*V
	byKey  map[K]*V
}

// at gives the value of a key. A new key gets the zero value.
func (m *orderedMap[K, V]) at(key K) *V {
	if value, known := m.byKey[key]; known {
		return value
	}
	if m.byKey == nil {
		m.byKey = map[K]*V{}
	}
	value := new(V)
	m.byKey[key] = value
	m.keys = append(m.keys, key)
	m.values = append(m.values, value)
	return value
}

func (m *orderedMap[K, V]) has(key K) bool {
	_, known := m.byKey[key]
	return known
}

// orderedSet keeps each item once, in order of first appearance. The zero value is empty and ready for use.
type orderedSet[T comparable] struct {
	items []T
	seen  map[T]bool
}

func (s *orderedSet[T]) add(item T) {
	if s.seen[item] {
		return
	}
	if s.seen == nil {
		s.seen = map[T]bool{}
	}
	s.seen[item] = true
	s.items = append(s.items, item)
}
