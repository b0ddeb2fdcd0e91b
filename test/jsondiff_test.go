package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// difference is a value that one JSON document has, and another lacks or has otherwise.
type difference struct {
	path   string
	before json.RawMessage
	// now is nil if the key is gone.
	now json.RawMessage
}

func (d difference) String() string {
	var before, now bytes.Buffer
	_ = json.Compact(&before, d.before)
	_ = json.Compact(&now, d.now)
	return fmt.Sprintf("%s was %.80s and is %.80s", d.path, &before, &now)
}

// differences passes over keys that only the second document has.
func differences(path string, before, now json.RawMessage) []difference {
	if bytes.Equal(before, now) {
		return nil
	}
	var found []difference
	oldKeys, keys := asObject(before), asObject(now)
	oldItems, items := asArray(before), asArray(now)
	switch {
	case oldKeys != nil && keys != nil:
		for _, key := range slices.Sorted(maps.Keys(oldKeys)) {
			found = append(found, differences(path+"."+key, oldKeys[key], keys[key])...)
		}
	case oldItems != nil && items != nil && len(items) == len(oldItems):
		for i := range items {
			found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), oldItems[i], items[i])...)
		}
	default:
		found = append(found, difference{path: path, before: before, now: now})
	}
	return found
}

// asObject gives nil for any other kind of value.
func asObject(value json.RawMessage) map[string]json.RawMessage {
	var object map[string]json.RawMessage
	_ = json.Unmarshal(value, &object)
	return object
}

// asArray gives nil for any other kind of value.
func asArray(value json.RawMessage) []json.RawMessage {
	var array []json.RawMessage
	_ = json.Unmarshal(value, &array)
	return array
}
