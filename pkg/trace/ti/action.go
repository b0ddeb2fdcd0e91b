package ti

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

const maxRanks = 1 << 24

// action is one line of a trace.
type action struct {
	rank   int
	name   string
	fields []trace.Field
	line   int
}

// splitRank cuts a line that is not blank into its rank and its other words.
func splitRank(line string) (rank int, words []string, hasRank bool) {
	words = strings.Fields(line)
	rank, err := strconv.Atoi(words[0])
	hasRank = err == nil && rank >= 0 && rank < maxRanks
	return rank, words[1:], hasRank
}

// parseAction reads a line of a job with the given number of ranks.
func parseAction(line string, ranks int) (action, error) {
	rank, words, hasRank := splitRank(line)
	if !hasRank {
		return action{}, errors.New("the line does not start with a rank")
	}
	if len(words) == 0 {
		return action{}, fmt.Errorf("rank %d has no action", rank)
	}
	a := action{rank: rank, name: words[0]}
	if err := a.parseArguments(words[1:], ranks); err != nil {
		return action{}, err
	}
	return a, nil
}

func (a *action) parseArguments(words []string, ranks int) error {
	arguments := signatureOf(a.name)
	for name := range strings.FieldsSeq(arguments.required) {
		length := 1
		if isVector(name) {
			length = ranks
		}
		if len(words) < length {
			return fmt.Errorf("%s lacks its %s. With %d ranks it takes: %s", a.name, name, ranks, arguments)
		}
		if err := a.addArgument(name, words[:length]); err != nil {
			return err
		}
		words = words[length:]
	}
	// No optional argument is a vector.
	for name := range strings.FieldsSeq(arguments.optional) {
		if len(words) == 0 {
			break
		}
		if err := a.addArgument(name, words[:1]); err != nil {
			return err
		}
		words = words[1:]
	}
	if len(words) > 0 {
		a.fields = append(a.fields, trace.Field{Name: restField, Type: "string", Value: strings.Join(words, " ")})
	}
	return nil
}

func (a *action) addArgument(name string, words []string) error {
	for _, word := range words {
		_, isNumber := traceio.ParseNumber([]byte(word))
		if !isNumber && name != "file" {
			return fmt.Errorf("%s has %.60q for its %s, which is not a number", a.name, word, name)
		}
	}
	a.fields = append(a.fields, trace.Field{Name: name, Type: fieldType(name), Value: strings.Join(words, " ")})
	return nil
}

// text gives "" for a field that the action does not have.
func (a *action) text(name string) string {
	for _, field := range a.fields {
		if field.Name == name {
			return field.Value
		}
	}
	return ""
}

// numberOr gives the fallback for a field that is absent or no number.
func (a *action) numberOr(name string, fallback int) int {
	number, isNumber := traceio.ParseNumber([]byte(a.text(name)))
	if !isNumber {
		return fallback
	}
	return int(number)
}
