package chrome

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// The records stand between these.
const (
	documentStart = `{"displayTimeUnit":"ns","traceEvents":[`
	documentEnd   = "\n]}\n"
)

// phase is the format's word for the kind of a record.
type phase string

const (
	phaseBegin     phase = "B"
	phaseEnd       phase = "E"
	phaseComplete  phase = "X"
	phaseInstant   phase = "i"
	phaseCounter   phase = "C"
	phaseFlowStart phase = "s"
	phaseFlowEnd   phase = "f"
	phaseMetadata  phase = "M"
)

// encoder writes one record on each line.
type encoder struct {
	traceio.Output
	records int
}

// beginRecord writes the members that every record has, and leaves the object open.
func (out *encoder) beginRecord(kind phase, t track, time float64, category, name string) {
	if out.records > 0 {
		out.Add(",")
	}
	out.records++
	out.Add("\n", `{"ph":"`, string(kind), `"`)
	out.Add(`,"pid":`)
	out.addInt(t.process)
	out.Add(`,"tid":`)
	out.addInt(t.thread)
	out.Add(`,"ts":`)
	// The unit is a microsecond, and viewers keep nanoseconds.
	out.addNumber(math.Round(time*1e9) / 1e3)
	out.Add(`,"cat":`)
	out.addString(category)
	out.Add(`,"name":`)
	out.addString(name)
}

// endRecord adds the arguments, if there are any, and closes the object.
func (out *encoder) endRecord(args []trace.Field) {
	if len(args) > 0 {
		out.Add(`,"args":{`)
		for i, field := range args {
			if i > 0 {
				out.Add(",")
			}
			out.addMember(field)
		}
		out.Add("}")
	}
	out.Add("}")
}

func (out *encoder) addMember(field trace.Field) {
	out.addString(field.Name)
	out.Add(":")
	if field.Type == "int" || field.Type == "double" {
		if number, isNumber := traceio.ParseNumber([]byte(field.Value)); isNumber {
			out.addNumber(number)
			return
		}
	}
	out.addString(field.Value)
}

func (out *encoder) addInt(n int) { out.Bytes = strconv.AppendInt(out.Bytes, int64(n), 10) }

func (out *encoder) addNumber(x float64) { out.Bytes = traceio.AppendExact(out.Bytes, x) }

func (out *encoder) addString(text string) {
	if !mayNeedEscapes(text) {
		out.Add(`"`, text, `"`)
		return
	}
	quoted, _ := json.Marshal(text) // A string always has an encoding.
	out.Bytes = append(out.Bytes, quoted...)
}

func mayNeedEscapes(text string) bool {
	for _, char := range []byte(text) {
		if char < ' ' || char > '~' || char == '"' || char == '\\' {
			return true
		}
	}
	return false
}
