"""Run by gdb. Prints each number that it can reach from a variable of the program, as a line of JSON."""

import json

import gdb

SOURCE = "variables."
MOST_ITEMS = 3


def text_of(value, kind):
    if kind.code == gdb.TYPE_CODE_FLT:
        return repr(float(value))
    if kind.code == gdb.TYPE_CODE_BOOL:
        return str(bool(value)).lower()
    if kind.code == gdb.TYPE_CODE_ENUM:
        return str(value).split("::")[-1]
    if kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR) and kind.sizeof <= 8:
        return str(int(value))
    return None


def elements(path, value, is_fortran):
    """gdb has an array of Fortran as arrays within each other, with the last index outermost."""
    pending = [([], value)]
    while pending:
        indices, part = pending.pop()
        if part.type.strip_typedefs().code != gdb.TYPE_CODE_ARRAY:
            if is_fortran:
                yield "{}({})".format(path, ",".join(reversed(indices)))
            else:
                yield path + "".join("[" + index + "]" for index in indices)
            continue
        first, last = part.type.strip_typedefs().range()
        for index in range(first, last + 1)[-MOST_ITEMS:]:
            pending.append((indices + [str(index)], part[index]))


def parts(path, value, kind, is_fortran):
    if is_fortran and "character" in str(kind) and kind.code != gdb.TYPE_CODE_STRUCT:
        return
    if kind.code == gdb.TYPE_CODE_ARRAY:
        yield from elements(path, value, is_fortran)
    elif kind.code == gdb.TYPE_CODE_PTR:
        yield "(*" + path + ")"
    elif kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION) and "std::" not in str(kind):
        for field in kind.fields():
            if field.is_base_class or not field.name:
                yield from parts(path, value, field.type.strip_typedefs(), is_fortran)
            elif not field.name.startswith("_"):
                yield path + ("%" if is_fortran else ".") + field.name


def report(function, path, is_fortran, depth=0):
    try:
        value = gdb.parse_and_eval(path)
        if value.type.strip_typedefs().code == gdb.TYPE_CODE_REF:
            value = value.referenced_value()
        kind = value.type.strip_typedefs()
        text = text_of(value, kind)
        if text is not None:
            print(json.dumps({"function": function, "expression": path, "value": text}))
        elif depth < 3:
            for part in parts(path, value, kind, is_fortran):
                report(function, part, is_fortran, depth + 1)
    except (gdb.error, RuntimeError):
        pass


def names_in(block):
    for symbol in block:
        is_own = symbol.symtab is not None and SOURCE in symbol.symtab.filename
        is_plain = symbol.name.replace("::", "").isidentifier() and not symbol.name.startswith("_")
        if is_own and is_plain and (symbol.is_variable or symbol.is_argument):
            yield symbol.name


def report_frame(frame, is_first):
    frame.select()
    function = "operator()" if "operator()" in frame.name() else frame.name().split("(")[0].split("::")[-1]
    is_fortran = frame.find_sal().symtab.filename.endswith(".f90")
    block = frame.block()
    names = set(names_in(block))
    while block.function is None:
        block = block.superblock
        names.update(names_in(block))
    if is_first:
        for name in [*names_in(block.static_block), *names_in(block.global_block)]:
            # gdb counts what a Fortran module only uses among its variables.
            if name != "solver::renamed":
                names.add(name if "::" in name else "::" + name)
    for name in sorted(names):
        report(function, name, is_fortran)


def main():
    is_first = True
    frame = gdb.newest_frame()
    while frame is not None:
        table = frame.find_sal().symtab
        if table is not None and SOURCE in table.filename and frame.name():
            report_frame(frame, is_first)
            is_first = False
        frame = frame.older()


main()
