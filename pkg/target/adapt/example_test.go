package adapt_test

import (
	"fmt"

	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/adapt"
)

func ExampleRegisters() {
	registers, err := adapt.Registers(target.AMD64, map[string]uint64{"rip": 0x401126, "rsp": 0x7ffc0000, "rax": 7})
	fmt.Printf("%v %v %016b %v\n", registers.PC, registers.General[0], registers.Unknown, err)

	_, err = adapt.Registers(target.AMD64, map[string]uint64{"rip": 0x401126})
	fmt.Println(err)
	// Output:
	// 0x401126 7 1111111101111110 <nil>
	// the register rsp is missing
}
