package reader

import "iter"

// Yield ranges over what read returns: the items, then its error if it has one.
// Reading starts with the loop.
func Yield[T any](read func() ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		items, err := read()
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
		if err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

// Fail yields nothing but an error.
func Fail[T any](err error) iter.Seq2[T, error] {
	return Yield(func() ([]T, error) { return nil, err })
}

// Collect gathers the items of an iterator, and its first error.
func Collect[T any](seq iter.Seq2[T, error]) ([]T, error) {
	var items []T
	var first error
	for item, err := range seq {
		if err == nil {
			items = append(items, item)
		} else if first == nil {
			first = err
		}
	}
	return items, first
}
