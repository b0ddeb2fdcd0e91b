package values

// This file words numbers, characters, truth values and enumerations.

import (
	"debug/dwarf"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/debuginfo"
)

func (o object) scalarText() (string, error) {
	if o.tag() != dwarf.TagBaseType && o.tag() != dwarf.TagEnumerationType {
		return "", o.errorOfType()
	}
	content, err := o.content()
	if err != nil {
		return "", err
	}
	kind := o.kind()
	number := integerOf(content, isSigned(kind))
	if kind.Tag == dwarf.TagEnumerationType {
		return enumerationText(kind, number, int64(len(content))), nil
	}
	switch encodingOf(kind) {
	case encodingFloat:
		return o.floatText(content)
	case encodingComplex:
		return o.complexText(content)
	case encodingBoolean:
		return o.truthText(number), nil
	case encodingSigned, encodingUnsigned, encodingSignedChar, encodingUnsignedChar, encodingUTF:
		if isCharacter(o.declared) {
			return number.String() + " " + characterText(content[0]), nil
		}
		return number.String(), nil
	default:
		return "", o.errorOfType()
	}
}

func (o object) errorOfType() error {
	if first, _ := o.storage.first(); first.err != nil {
		return first.err
	}
	if o.kind() == nil {
		return errUnknownType
	}
	return fmt.Errorf("rankscope cannot show a value of the type %s", o.typeName())
}

// integerOf takes any number of bytes.
func integerOf(content []byte, hasSign bool) *big.Int {
	highFirst := slices.Clone(content)
	slices.Reverse(highFirst)
	number := new(big.Int).SetBytes(highFirst)
	width := 8 * len(content)
	if hasSign && number.Bit(width-1) == 1 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(width)))
	}
	return number
}

func characterText(character byte) string {
	if character > '~' {
		return fmt.Sprintf(`'\x%02x'`, character)
	}
	return strconv.QuoteRune(rune(character))
}

// truthText gives a number for what is neither true nor false. Some compilers of Fortran have -1 for true.
func (o object) truthText(number *big.Int) string {
	switch {
	case o.isFortran() && number.Sign() == 0:
		return ".FALSE."
	case o.isFortran():
		return ".TRUE."
	case number.BitLen() <= 1:
		return strconv.FormatBool(number.Sign() != 0)
	default:
		return number.String()
	}
}

// enumerationText gives a name, or the names of the flags that make up the number, or else the number.
func enumerationText(kind *debuginfo.Entry, number *big.Int, size int64) string {
	if size > 8 {
		return number.String()
	}
	bits := truncated(uint64(number.Int64()), 8*size)
	var flags []string
	var covered uint64
	areFlags := true
	for _, enumerator := range kind.Children {
		constant, isConstant := enumerator.Number(dwarf.AttrConstValue)
		value := truncated(uint64(constant), 8*size)
		if isConstant && value == bits {
			return enumerator.Name()
		}
		areFlags = areFlags && value&(value-1) == 0
		if value&bits != 0 && value&covered == 0 {
			flags = append(flags, enumerator.Name())
			covered |= value
		}
	}
	if areFlags && covered == bits && bits != 0 {
		return "(" + strings.Join(flags, " | ") + ")"
	}
	return number.String()
}

func (o object) complexText(content []byte) (string, error) {
	half := len(content) / 2
	realPart, err := o.floatText(content[:half])
	if err != nil {
		return "", err
	}
	imaginaryPart, err := o.floatText(content[half:])
	if o.isFortran() {
		return "(" + realPart + "," + imaginaryPart + ")", err
	}
	return realPart + " + " + imaginaryPart + "i", err
}

// floatFormat counts the bits of a binary floating-point number.
type floatFormat struct {
	exponent, fraction int
	// storesOne says that the fraction has the bit before the point too.
	storesOne bool
}

// floatText gives the fewest digits that tell the number from all others of its type.
func (o object) floatText(content []byte) (string, error) {
	name := o.kind().Name()
	isQuadruple := strings.Contains(name, "128") || strings.Contains(name, "=16") || strings.Contains(name, "*16")
	switch size := len(content); {
	case size == 4:
		return FloatText(float64(math.Float32frombits(uint32(numberOf(content)))), 32), nil
	case size == 8:
		return FloatText(math.Float64frombits(numberOf(content)), 64), nil
	case size == 2 && strings.Contains(name, "bf"):
		return floatFormat{exponent: 8, fraction: 7}.text(content), nil
	case size == 2:
		return floatFormat{exponent: 5, fraction: 10}.text(content), nil
	case size == 16 && !isQuadruple && o.img.ABI().Convention().HasExtendedPrecision:
		return floatFormat{exponent: 15, fraction: 64, storesOne: true}.text(content), nil
	case size == 16:
		return floatFormat{exponent: 15, fraction: 112}.text(content), nil
	default:
		return "", o.errorOfType()
	}
}

// FloatText words a number that has 32 or 64 bits.
func FloatText(number float64, bits int) string {
	switch size := math.Abs(number); {
	case math.IsNaN(number):
		return "nan"
	case math.IsInf(number, 0):
		return infinityText(number < 0)
	case size >= 1 && size < 1e16:
		return strconv.FormatFloat(number, 'f', -1, bits)
	default:
		return strconv.FormatFloat(number, 'g', -1, bits)
	}
}

func infinityText(isNegative bool) string {
	if isNegative {
		return "-inf"
	}
	return "inf"
}

func (f floatFormat) text(content []byte) string {
	bits := integerOf(content, false)
	field := func(start, width int) *big.Int {
		shifted := new(big.Int).Rsh(bits, uint(start))
		return shifted.Mod(shifted, new(big.Int).Lsh(big.NewInt(1), uint(width)))
	}
	afterPoint := f.fraction
	if f.storesOne {
		afterPoint--
	}
	isNegative := bits.Bit(f.fraction+f.exponent) == 1
	exponent := int(field(f.fraction, f.exponent).Int64())
	mantissa := field(0, afterPoint)
	switch {
	case exponent == 1<<f.exponent-1 && mantissa.Sign() == 0:
		return infinityText(isNegative)
	case exponent == 1<<f.exponent-1:
		return "nan"
	case exponent > 0:
		mantissa.SetBit(mantissa, afterPoint, 1)
	}
	bias := 1<<(f.exponent-1) - 1
	number := new(big.Float).SetPrec(uint(afterPoint + 1)).SetInt(mantissa)
	number.SetMantExp(number, max(exponent, 1)-bias-afterPoint)
	if isNegative {
		number.Neg(number)
	}
	return number.Text('g', -1)
}
