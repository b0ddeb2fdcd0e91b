package calls

import "strings"

// binding is how one family of symbols wraps the stem of a call's name, such as "comm_split". Case does not matter.
type binding struct {
	prefix string
	suffix string
}

var bindings = []binding{
	{prefix: "pmpi_"},               // the profiling interface, in C and Fortran
	{prefix: "mpi_"},                // C and Fortran
	{prefix: "pmpir_"},              // the profiling interface of MPICH's mpi_f08
	{prefix: "ompi_", suffix: "_f"}, // the bodies of Open MPI's Fortran bindings
	{prefix: "internal_"},           // the bodies of MPICH's C bindings
}

// fortranSuffixes mark the specific procedures behind a generic Fortran name. They are removed in this order.
var fortranSuffixes = []string{"_large", "_f08ts", "_f08", "_fts", "_f", "_cptr"}

// FromSymbol turns the linker's name for any binding of an MPI function into the C spelling: "pmpi_comm_split_f08_"
// gives "MPI_Comm_split". A _c suffix stays. It does not check that such a function exists, and allocates only to
// respell one that is not in the table.
func FromSymbol(symbol string) (name string, ok bool) {
	stem := stemOf(symbol)
	if stem == "" {
		return "", false
	}
	var storage [64]byte
	spelled := appendCSpelling(storage[:0], stem)
	if row := byName[string(spelled)]; row != nil {
		return row.Name, true
	}
	if asC := strings.TrimPrefix(symbol, "P"); asC == string(spelled) {
		return asC, true
	}
	return string(spelled), true
}

// IsCFunction reports whether a symbol takes the arguments of the named call as C passes them.
func IsCFunction(symbol, name string) bool {
	if strings.TrimPrefix(symbol, "P") == name {
		return true
	}
	// MPICH's entry points end in a function with the same arguments.
	stem, isBody := strings.CutPrefix(symbol, "internal_")
	return isBody && stem == strings.TrimPrefix(name, "MPI_")
}

// IsFortranProcedure reports whether a symbol is a Fortran binding of the named call. It has the arguments in the same
// places as the C function, each by its address.
func IsFortranProcedure(symbol, name string) bool {
	spelled, ok := FromSymbol(symbol)
	return ok && spelled == name && strings.HasSuffix(symbol, "_")
}

// stemOf gives "" for a symbol that is no binding.
func stemOf(symbol string) string {
	// Compilers add ".cold" or ".part.0" to pieces of a function, and underscores to Fortran names.
	symbol, _, _ = strings.Cut(symbol, ".")
	symbol = strings.TrimRight(symbol, "_")
	if symbol == "ompi_mpi_finalize" || symbol == "ompi_mpi_abort" {
		// Open MPI's C entry points end in a tail call to these, which leaves no other frame.
		symbol = strings.TrimPrefix(symbol, "ompi_")
	}
	for _, binding := range bindings {
		rest, hasPrefix := cutPrefixFold(symbol, binding.prefix)
		if !hasPrefix {
			continue
		}
		stem, hasSuffix := cutSuffixFold(rest, binding.suffix)
		if !hasSuffix {
			continue
		}
		for _, suffix := range fortranSuffixes {
			stem, _ = cutSuffixFold(stem, suffix)
		}
		return stem
	}
	return ""
}

// appendCSpelling writes "MPI_" and the stem, with only its first letter in upper case.
func appendCSpelling(name []byte, stem string) []byte {
	const caseDistance = 'a' - 'A'
	name = append(name, "MPI_"...)
	for i := range len(stem) {
		letter := stem[i]
		switch {
		case i == 0 && 'a' <= letter && letter <= 'z':
			letter -= caseDistance
		case i > 0 && 'A' <= letter && letter <= 'Z':
			letter += caseDistance
		}
		name = append(name, letter)
	}
	return name
}

func cutPrefixFold(text, prefix string) (string, bool) {
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return text, false
	}
	return text[len(prefix):], true
}

func cutSuffixFold(text, suffix string) (string, bool) {
	start := len(text) - len(suffix)
	if start < 0 || !strings.EqualFold(text[start:], suffix) {
		return text, false
	}
	return text[:start], true
}
