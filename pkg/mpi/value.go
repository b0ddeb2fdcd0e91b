package mpi

import (
	"math"
	"strconv"
)

// Value is a rank, tag, count or size that may be a wildcard or unknown.
type Value int64

// The values that are not numbers. In JSON they are null and "any".
const (
	Unknown Value = math.MinInt64
	Any     Value = Unknown + 1
)

// IsNumber reports whether v is neither [Unknown] nor [Any].
func (v Value) IsNumber() bool { return v > Any }

func (v Value) String() string {
	switch v {
	case Unknown:
		return "?"
	case Any:
		return "any"
	default:
		return strconv.FormatInt(int64(v), 10)
	}
}

// MarshalJSON implements [encoding/json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) {
	switch v {
	case Unknown:
		return []byte("null"), nil
	case Any:
		return []byte(`"any"`), nil
	default:
		return strconv.AppendInt(nil, int64(v), 10), nil
	}
}

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (v *Value) UnmarshalJSON(text []byte) error {
	switch string(text) {
	case "null":
		*v = Unknown
	case `"any"`:
		*v = Any
	default:
		number, err := strconv.ParseInt(string(text), 10, 64)
		*v = Value(number)
		return err
	}
	return nil
}
