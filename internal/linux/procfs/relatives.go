package procfs

import (
	"strconv"
	"strings"
)

// ChildrenOfThread lists the processes that a thread has started or adopted. Not every kernel has that list.
func ChildrenOfThread(pid, tid int) ([]int, error) {
	text, err := readFile(taskPath(pid, tid, "children"))
	return parseNumbers(text), err
}

// NestedPIDs gives the ids of a process in our pid namespace and then in each inner one, down to its own.
func NestedPIDs(pid int) ([]int, error) {
	text, err := readFile(Path(pid, "status"))
	_, rest, found := strings.Cut(text, "\nNSpid:")
	if !found {
		return []int{pid}, err
	}
	line, _, _ := strings.Cut(rest, "\n")
	return parseNumbers(line), nil
}

func parseNumbers(text string) []int {
	var numbers []int
	for field := range strings.FieldsSeq(text) {
		if number, err := strconv.Atoi(field); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
