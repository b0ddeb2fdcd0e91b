package python

// This file words the objects of Python's built-in types, as repr does.

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/values"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

var errDamagedObject = errors.New("its object is damaged, or its memory is not readable")

// describer words one value.
type describer struct {
	*Program
	*values.Writer
}

func (p *Program) answer(object target.Address, limits values.Limits) values.Answer {
	d := describer{Program: p, Writer: values.NewWriter(limits)}
	err := d.writeOrFail(object, 0)
	answer := d.Answer()
	if err != nil {
		answer = values.Failed(err)
	}
	answer.Type = p.TypeName(object)
	return answer
}

// builtInTypeName keeps a class of the program's from being taken for the built-in type of the same name.
func (p *Program) builtInTypeName(object target.Address) string {
	name := p.TypeName(object)
	isCompiledIn := p.in.ModuleAt(p.in.At(object).Pointer(p.in.fields.Object.Type)) != nil
	if name == "" || isCompiledIn {
		return name
	}
	return "class " + name
}

// write shows only the type of an object that is not read.
func (d describer) write(object target.Address, depth int) {
	const deepest = 4
	if depth > deepest {
		d.Cut()
	} else if d.writeOrFail(object, depth) != nil {
		d.Omit("<" + d.TypeName(object) + ">")
	}
}

// writeOrFail has written nothing if it fails.
func (d describer) writeOrFail(object target.Address, depth int) error {
	switch d.builtInTypeName(object) {
	case "str":
		return d.writeString(object)
	case "bytes":
		return d.writeBytes(object)
	case "list":
		return d.writeSequence(object, "[", "]", depth)
	case "tuple":
		return d.writeSequence(object, "(", ")", depth)
	case "dict":
		return d.writeDictionary(object, depth)
	default:
		text, err := d.scalarText(object)
		if err == nil {
			d.Scalar(text)
		}
		return err
	}
}

func (p *Program) scalarText(object target.Address) (string, error) {
	// A float, a complex and a number of NumPy's all keep their value just after the header.
	body, err := p.in.Word(p.Body(object))
	switch typeName := p.builtInTypeName(object); typeName {
	case "":
		return "", errDamagedObject
	case "NoneType":
		return "None", nil
	case "bool":
		if object == p.in.addressOf("_Py_TrueStruct") {
			return "True", nil
		}
		return "False", nil
	case "int":
		return p.integerText(object)
	case "float", "numpy.float64":
		return floatText(math.Float64frombits(body), 64), err
	case "numpy.float32":
		return floatText(float64(math.Float32frombits(uint32(body))), 32), err
	case "numpy.int64":
		return strconv.FormatInt(int64(body), 10), err
	case "numpy.int32":
		return strconv.Itoa(int(int32(body))), err
	case "complex":
		imaginary := math.Float64frombits(uint64(p.word(p.Body(object), reader.PointerSize)))
		return fmt.Sprintf("(%g%+gj)", math.Float64frombits(body), imaginary), err
	default:
		return "", fmt.Errorf("the type %s is not simple enough to be read", p.TypeName(object))
	}
}

func floatText(number float64, bits int) string {
	text := values.FloatText(number, bits)
	if strings.ContainsAny(text, ".en") {
		return text
	}
	return text + ".0"
}

func (p *Program) integerText(object target.Address) (string, error) {
	const mostDigits, digitBits, digitSize = 16, 30, 4
	sign, count, digits := p.in.digitsOf(object)
	if count < 0 || count > mostDigits {
		return "", errors.New("the int is too long to be shown")
	}
	number := new(big.Int)
	cursor := p.in.At(digits)
	for position := count - 1; position >= 0; position-- {
		digit := cursor.Moved(digits.Add(position * digitSize)).Uint32Element(0)
		number.Lsh(number, digitBits).Add(number, big.NewInt(int64(digit)))
	}
	return number.Mul(number, big.NewInt(sign)).String(), cursor.Err()
}

func (d describer) writeString(object target.Address) error {
	most := d.Limits().Characters
	characters, isRead := d.in.characters(object, int64(most)+1)
	if !isRead {
		return errDamagedObject
	}
	d.Quoted(string(characters[:min(len(characters), most)]), '\'', len(characters) > most)
	return nil
}

func (d describer) writeBytes(object target.Address) error {
	most := d.Limits().Characters
	content, isRead := d.in.bytes(object)
	if !isRead {
		return errDamagedObject
	}
	d.Write("b")
	d.Quoted(string(content[:min(len(content), most)]), '\'', len(content) > most)
	return nil
}

func (d describer) writeSequence(object target.Address, opening, closing string, depth int) error {
	header := d.in.At(object)
	length := header.Int64(d.in.fields.Sized.Size)
	if header.Err() != nil || length < 0 {
		return errDamagedObject
	}
	d.Write(opening)
	d.Writer.Items(length, func(position int64) { d.write(d.itemAt(object, position), depth+1) })
	if length == 1 && opening == "(" {
		d.Write(",")
	}
	d.Write(closing)
	return nil
}

// itemAt takes a list or a tuple.
func (p *Program) itemAt(object target.Address, position int64) target.Address {
	items := object.Add(p.in.fields.Tuple.Items.Offset)
	if p.TypeName(object) == "list" {
		items = p.word(p.Body(object), reader.PointerSize)
	}
	return p.word(items, position*reader.PointerSize)
}

func (d describer) writeDictionary(object target.Address, depth int) error {
	length := d.Length(object)
	wanted := min(length, d.Limits().Items)
	var pairs [][2]target.Address
	for key, value := range d.Entries(object) {
		if len(pairs) >= wanted {
			break
		}
		pairs = append(pairs, [2]target.Address{key, value})
	}
	if len(pairs) != wanted {
		return errors.New("the entries of this dictionary cannot be read")
	}
	d.Write("{")
	d.Writer.Items(int64(length), func(position int64) {
		d.write(pairs[position][0], depth+1)
		d.Write(": ")
		d.write(pairs[position][1], depth+1)
	})
	d.Write("}")
	return nil
}
