package layout

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/rankscope/rankscope/internal/base/textfile"
)

// FileFormat is the version of the layout files that [Write] makes.
const FileFormat = 1

type file struct {
	Schema int     `json:"schema"`
	Tables []Table `json:"layouts"`
}

// Write saves tables as a layout file.
func Write(w io.Writer, tables []Table) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(file{FileFormat, append([]Table{}, tables...)})
}

// Read loads a layout file.
func Read(r io.Reader) ([]Table, error) {
	const limit = 16 << 20
	text, err := textfile.Read(r, limit)
	if err != nil {
		return nil, err
	}
	var content file
	err = json.Unmarshal(text, &content)
	// A newer format may give a key another type, so its number is the better explanation.
	if content.Schema > FileFormat {
		return nil, fmt.Errorf("the layout file has format %d, and this rankscope reads up to %d. "+
			"Use a newer rankscope", content.Schema, FileFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("not a layout file: %w", withLine(text, err))
	}
	if content.Schema < 1 || len(content.Tables) == 0 {
		return nil, errors.New(`not a layout file: it lacks "schema" or "layouts". ` +
			"Make one with `rankscope layout generate`")
	}
	return content.Tables, nil
}

// withLine says on which line of the text the JSON decoder gave up.
func withLine(text []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d is not valid JSON: %w", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d has a JSON %s where %q needs a value of type %v",
			line(wrong.Offset), wrong.Value, wrong.Field, wrong.Type)
	}
	return err
}
