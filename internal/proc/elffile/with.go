package elffile

import (
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
)

// With parses the file at a path for the time of one call.
func With(path string, use func(*File) error) error {
	handle, err := linuxabi.OpenRegular(path)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Close() }()
	file, err := New(handle, path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	err = use(file)
	return errors.Join(err, file.Close())
}
