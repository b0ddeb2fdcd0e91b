package naming

import (
	"regexp"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/elffile"
)

var (
	// glibcVariant matches the names to which glibc's headers turn a call.
	glibcVariant = regexp.MustCompile(`^__(?:isoc\d\d_(\w+)|(\w+)_chk)$`)
	// glibcAlias matches the names that glibc's debug information has for the functions of threads.
	glibcAlias = regexp.MustCompile(`^_{2,3}((?:pthread|sem)_\w+?)(?:64)?$`)
	// fortranStatement matches the functions that gfortran makes of a statement or an intrinsic procedure.
	fortranStatement = regexp.MustCompile(`^_gfortran_(?:st_)?(\w+?)(?:_i\d+)?(?:_done|_sub)?$`)
)

// Call spells a function as its caller's source does. It takes a symbol, or a name that [Locate] has given.
func Call(function, callersFile string) string {
	if match := glibcVariant.FindStringSubmatch(function); match != nil {
		return match[1] + match[2]
	}
	if match := glibcAlias.FindStringSubmatch(function); match != nil {
		return match[1]
	}
	isTransfer := strings.HasPrefix(function, "_gfortran_transfer_")
	statement := fortranStatement.FindStringSubmatch(function)
	switch {
	case isTransfer && strings.HasSuffix(function, "_write"):
		return "WRITE"
	case isTransfer:
		return "READ"
	case statement != nil:
		return strings.ToUpper(statement[1])
	default:
		return withoutTemplateArguments(sourceName(elffile.Location{Function: function, File: callersFile}))
	}
}

// ScriptCall spells a function of Python as its caller's source does. It takes the qualified name.
func ScriptCall(function, file string) string {
	if file == "<frozen importlib._bootstrap>" {
		return "import"
	}
	return strings.ReplaceAll(function, ".<locals>", "")
}

// withoutTemplateArguments shortens a name that could fill a screen. It keeps the brackets of an operator.
func withoutTemplateArguments(name string) string {
	var short strings.Builder
	depth := 0
	for i, letter := range name {
		switch {
		case depth == 0 && strings.HasSuffix(short.String(), "::operator"):
			return short.String() + operatorAtStart(name[i:])
		case letter == '<':
			depth++
		case letter == '>' && depth > 0:
			depth--
		case depth == 0:
			short.WriteRune(letter)
		}
	}
	return short.String()
}

// operatorAtStart drops the template arguments from a text such as "<< <char>" or "()<int>".
func operatorAtStart(text string) string {
	if strings.HasPrefix(text, "<") {
		operator, _, _ := strings.Cut(text, " ")
		return operator
	}
	operator, _, _ := strings.Cut(text, "<")
	return operator
}
