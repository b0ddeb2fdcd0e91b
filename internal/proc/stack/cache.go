package stack

import (
	"sync"

	"github.com/rankscope/rankscope/internal/proc/ehframe"
	"github.com/rankscope/rankscope/internal/proc/elffile"
)

// ruleCache reads the unwind rules and the symbol of each position once. The ranks of a job are at the same few.
type ruleCache struct {
	mu        sync.Mutex
	tables    map[*elffile.File]*ehframe.Table
	positions map[codePosition]*positionInfo
}

type codePosition struct {
	file    *elffile.File
	address uint64
}

// positionInfo is shared, and must not be changed.
type positionInfo struct {
	symbol string
	// rules are valid if err is nil.
	rules ehframe.Rules
	err   error
}

func (c *ruleCache) at(file *elffile.File, address uint64) *positionInfo {
	c.mu.Lock()
	defer c.mu.Unlock()
	position := codePosition{file: file, address: address}
	if known, ok := c.positions[position]; ok {
		return known
	}
	if c.positions == nil {
		c.tables = map[*elffile.File]*ehframe.Table{}
		c.positions = map[codePosition]*positionInfo{}
	}
	if c.tables[file] == nil {
		c.tables[file] = ehframe.New(file.UnwindSections(), file.ABI().Convention().ReturnAddressColumn)
	}
	symbol, _ := file.SymbolAt(address)
	rules, err := c.tables[file].RulesAt(address)
	info := &positionInfo{symbol: symbol.Name, rules: rules, err: err}
	c.positions[position] = info
	return info
}
