package mpi

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestUnknownIsNullInJSONAndAWildcardIsAny(t *testing.T) {
	values := []Value{Unknown, Any, -12, 7}
	const want = `[null,"any",-12,7]`
	text, err := json.Marshal(values)
	if err != nil || string(text) != want {
		t.Errorf("got %s, %v", text, err)
	}
	var back []Value
	err = json.Unmarshal([]byte(want), &back)
	if err != nil || !slices.Equal(back, values) {
		t.Errorf("got back %v, %v", back, err)
	}
}

func TestOtherTextIsNoValue(t *testing.T) {
	var value Value
	if err := json.Unmarshal([]byte(`"all"`), &value); err == nil {
		t.Errorf("it was read as %v", value)
	}
}
