"""Runs NVIDIA's assembly, PTX, on the CPU: one thread at a time, with every memory access checked.

Each instruction is rewritten as LLVM IR, in which a register is 64 bits of any type. It knows the
kinds of instruction that azlite's kernels come to, and refuses any other.
"""

import ctypes
import itertools
import re

import llvmlite.binding as llvm
import numpy as np

# A GPU faults on an address that is not a multiple of the access's size. `@ranges` lists the arrays.
PRELUDE = """
@faults = global i64 0
@ranges = global ptr null
@special = global [3 x i64] zeroinitializer
@decoy = global [32 x i8] zeroinitializer
define ptr @checked(i64 %address, i64 %size) noinline {
start:
  %first = load ptr, ptr @ranges
  %end = add i64 %address, %size
  %mask = sub i64 %size, 1
  %rest = and i64 %address, %mask
  %aligned = icmp eq i64 %rest, 0
  br i1 %aligned, label %look, label %fault
look:
  %range = phi ptr [%first, %start], [%next, %more]
  %low = load i64, ptr %range
  %second = getelementptr i64, ptr %range, i64 1
  %high = load i64, ptr %second
  %above = icmp uge i64 %address, %low
  %below = icmp ule i64 %end, %high
  %inside = and i1 %above, %below
  br i1 %inside, label %fine, label %more
more:
  %next = getelementptr i64, ptr %range, i64 2
  %last = icmp eq i64 %high, 0
  br i1 %last, label %fault, label %look
fine:
  %pointer = inttoptr i64 %address to ptr
  ret ptr %pointer
fault:
  store i64 1, ptr @faults
  ret ptr @decoy
}
"""
SPECIAL = {"%tid.x": 0, "%ntid.x": 1, "%ctaid.x": 2}
BINARY = {"add": "add", "sub": "sub", "mul": "mul", "and": "and", "or": "or", "xor": "xor"}
ROUNDING = {"rzi": "trunc", "rni": "roundeven", "rmi": "floor", "rpi": "ceil"}


def bits(kind):
    return 1 if kind == "pred" else int(kind[1:])


def llvm_type(kind):
    return {"f32": "float", "f64": "double"}.get(kind) or f"i{bits(kind)}"


def statements(body):
    body = re.sub(r"^\s*[{}]\s*$|\.(reg|param|pragma) [^;]*;", "", body, flags=re.MULTILINE)
    return [
        " ".join(text.split()) for text in re.sub(r"^(\$\w+:)", r"\1;", body, flags=re.MULTILINE).split(";")
    ]


class Function:
    """Its arguments are its parameters as 64-bit words, and so is its result."""

    def __init__(self, name, parameters, body, intrinsics):
        self.lines, self.numbers, self.intrinsics = [], itertools.count(), intrinsics
        self.registers = {"func_retval0"}
        for index, parameter in enumerate(parameters):
            word = self.emit(f"load ptr, ptr {self.emit(f'getelementptr ptr, ptr %arguments, i64 {index}')}")
            self.write(parameter, "u64", self.emit(f"load i64, ptr {word}"))
        for statement in filter(None, statements(body)):
            self.translate(statement)
        head = [
            f"define i64 @{name}(ptr %arguments) {{",
            *(f'%"{each}" = alloca i64' for each in self.registers),
        ]
        self.text = "\n".join([*head, "%outgoing = alloca [8 x ptr]", *self.lines, "unreachable }"])

    def emit(self, instruction):
        self.lines.append(f"%v{(number := next(self.numbers))} = {instruction}")
        return f"%v{number}"

    def call(self, name, kind, *values, source=None):
        types = [llvm_type(source or kind)] * len(values)
        name = f"llvm.{name}.{kind if kind[0] == 'f' else llvm_type(kind)}" + (f".{source}" if source else "")
        self.intrinsics.add(f"declare {llvm_type(kind)} @{name}({', '.join(types)})")
        return self.emit(
            f"call {llvm_type(kind)} @{name}({', '.join(map(' '.join, zip(types, values, strict=True)))})"
        )

    def resize(self, value, kind, size):
        if size == bits(kind):
            return value
        how = "trunc" if size < bits(kind) else "sext" if kind[0] == "s" else "zext"
        return self.emit(f"{how} i{bits(kind)} {value} to i{size}")

    def read(self, operand, kind):
        if operand in SPECIAL:
            word = self.emit(f"load i64, ptr getelementptr (i64, ptr @special, i64 {SPECIAL[operand]})")
        elif operand.startswith("_cudapy_cmem"):
            word = f'ptrtoint (ptr @"{operand}" to i64)'
        elif operand[0] in "-0123456789":
            word = str(int(operand[2:], 16) if operand[:2] in ("0f", "0d") else int(operand.rstrip("U"), 0))
        else:
            self.registers.add(operand)
            word = self.emit(f'load i64, ptr %"{operand}"')
        value = self.resize(word, "u64", bits(kind))
        return self.emit(f"bitcast i{bits(kind)} {value} to {llvm_type(kind)}")

    def write(self, register, kind, value):
        self.registers.add(register)
        value = self.resize(self.emit(f"bitcast {llvm_type(kind)} {value} to i{bits(kind)}"), kind, 64)
        self.lines.append(f'store i64 {value}, ptr %"{register}"')

    def translate(self, statement):
        if statement.endswith(":"):
            self.lines += [f'br label %"{statement[:-1]}"', f'"{statement[:-1]}":']
        elif guarded := re.fullmatch(r"@(!?)(\S+) (.*)", statement):
            labels = [f"l{next(self.numbers)}" for _ in range(2)]
            if_true, if_false = labels[::-1] if guarded[1] else labels
            condition = self.read(guarded[2], "pred")
            self.lines += [f"br i1 {condition}, label %{if_true}, label %{if_false}", f"{labels[0]}:"]
            self.translate(guarded[3])
            self.translate(f"{labels[1]}:")
        else:
            opcode, _, rest = statement.partition(" ")
            name, *options = opcode.split(".")
            operands = re.findall(r"\{.*?\}|[^,() ]+", rest)
            if name in ("bra", "ret", "call"):
                self.jump(name, operands)
            elif name in ("ld", "st"):
                self.access(name, options, *(operands if name == "ld" else operands[::-1]))
            elif "{" in rest:
                self.pack(options[-1], *operands)
            else:
                self.write(operands[0], *self.compute(name, options, operands[1:]))

    def jump(self, name, operands):
        if name == "call":
            result, function, *arguments = operands
            for index, argument in enumerate(arguments):
                place = self.emit(f"getelementptr ptr, ptr %outgoing, i64 {index}")
                self.lines.append(f'store ptr %"{argument}", ptr {place}')
            self.write(result, "u64", self.emit(f"call i64 @{function}(ptr %outgoing)"))
        else:
            leave = (
                f'br label %"{operands[0]}"' if operands else f"ret i64 {self.read('func_retval0', 'u64')}"
            )
            self.lines += [leave, f"l{next(self.numbers)}:"]

    def access(self, name, options, registers, address):
        kind, registers = options[-1], re.findall(r"[^{}, ]+", registers)
        base, _, offset = address.strip("[]").partition("+")
        if options[0] == "param":
            target, source = (registers[0], base) if name == "ld" else (base, registers[0])
            self.write(target, kind, self.read(source, kind))
            return
        assert len(options) == 1 or options[0] in ("global", "const", "v2", "v4"), options
        start = self.emit(f"add i64 {self.read(base, 'u64')}, {offset or 0}")
        pointer = self.emit(f"call ptr @checked(i64 {start}, i64 {len(registers) * bits(kind) // 8})")
        for lane, register in enumerate(registers):
            place = self.emit(f"getelementptr {llvm_type(kind)}, ptr {pointer}, i64 {lane}")
            if name == "ld":
                self.write(register, kind, self.emit(f"load {llvm_type(kind)}, ptr {place}"))
            else:
                self.lines.append(f"store {llvm_type(kind)} {self.read(register, kind)}, ptr {place}")

    def pack(self, kind, target, source):
        parts = re.findall(r"[^{}, ]+", target if "{" in target else source)
        size, whole = bits(kind) // len(parts), "0"
        for index, part in enumerate(parts):
            if "{" in target:
                self.write(part, "u64", self.emit(f"lshr i64 {self.read(source, 'u64')}, {index * size}"))
            else:
                value = self.resize(self.read(part, f"u{size}"), f"u{size}", 64)
                whole = self.emit(f"or i64 {whole}, {self.emit(f'shl i64 {value}, {index * size}')}")
        if "{" in source:
            self.write(target, "u64", whole)

    def compute(self, name, options, operands):
        """The type and the value of an instruction's result."""
        kind = options[-1]
        if name == "cvt":
            return options[-2], self.convert(options, self.read(operands[0], kind))
        values, type_ = [self.read(operand, kind) for operand in operands], llvm_type(kind)
        if name in ("mov", "cvta"):
            return kind, values[0]
        if name == "selp":
            return kind, self.emit(
                f"select i1 {self.read(operands[2], 'pred')}, {type_} {values[0]}, {type_} {values[1]}"
            )
        if name == "setp":
            (relation,) = options[:-1]
            if kind[0] == "f":
                relation = "fcmp " + {"num": "ord", "nan": "uno"}.get(
                    relation, (relation[2:] or "o") + relation[:2]
                )
            else:
                relation = "icmp " + ("" if relation in ("eq", "ne") else kind[0]) + relation
            return "pred", self.emit(f"{relation} {type_} {values[0]}, {values[1]}")
        if kind[0] == "f":
            return kind, self.compute_float(name, options, values)
        return self.compute_integer(name, options, values, operands)

    def convert(self, options, value):
        *modes, target, source = options
        pair = f"{llvm_type(source)} {{}} to {llvm_type(target)}"
        if source[0] != "f" and target[0] != "f":
            return self.resize(value, source, bits(target))
        if source[0] != "f":
            return self.emit(f"{source[0]}itofp {pair.format(value)}")
        for mode in set(modes) - {"rn", "sat"}:
            value = self.call(ROUNDING[mode], source, value)
        if target[0] != "f":
            return self.call(f"fpto{target[0]}i.sat", target, value, source=source)
        if "sat" in modes:
            value = self.call("minnum", source, self.call("maxnum", source, value, "0.0"), "1.0")
        how = {-32: "fptrunc", 0: "bitcast", 32: "fpext"}[bits(target) - bits(source)]
        return self.emit(f"{how} {pair.format(value)}")

    def compute_float(self, name, options, values):
        kind, type_ = options[-1], llvm_type(options[-1])
        if name in ("add", "sub", "mul", "div"):
            assert options[0] == "rn", "With no rounding mode, the assembler may fuse it with another."
            return self.emit(f"f{name} {type_} {values[0]}, {values[1]}")
        assert name != "sqrt" or options[:-1] == ["rn"], "An approximate root would not be the CPU's."
        if name in ("rcp", "neg"):
            return self.emit(
                f"fdiv {type_} 1.0, {values[0]}" if name == "rcp" else f"fneg {type_} {values[0]}"
            )
        # Only the exponential rounds downwards, to split its argument, and it allows for either split.
        names = {"fma": "fma", "abs": "fabs", "max": "maxnum", "min": "minnum", "sqrt": "sqrt", "ex2": "exp2"}
        return self.call(names[name], kind, *values)

    def compute_integer(self, name, options, values, operands):
        kind, size = options[-1], bits(options[-1])
        sign, wide = "s" if kind[0] == "s" else "u", f"i{2 * size}"
        if name in ("mul", "mad"):
            factors = ", ".join(self.resize(value, kind, 2 * size) for value in values[:2])
            product = self.emit(
                f"lshr {wide} {self.emit(f'mul {wide} {factors}')}, {size * (options[0] == 'hi')}"
            )
            kind = f"{sign}{2 * size}" if options[0] == "wide" else kind
            addend = self.read(operands[2], kind) if name == "mad" else 0
            return kind, self.emit(
                f"add {llvm_type(kind)} {self.resize(product, f'u{2 * size}', bits(kind))}, {addend}"
            )
        if name in ("shl", "shr"):
            # Unlike LLVM's, a shift by the whole size or more is defined.
            count = self.resize(
                self.call("umin", "u32", self.read(operands[1], "u32"), str(size)), "u32", 2 * size
            )
            how = "shl" if name == "shl" else "ashr" if sign == "s" else "lshr"
            shifted = self.emit(f"{how} {wide} {self.resize(values[0], kind, 2 * size)}, {count}")
            return kind, self.resize(shifted, f"u{2 * size}", size)
        if name in ("bfi", "bfe", "prmt"):
            return kind, self.rearrange(name, kind, values, operands)
        if name in ("popc", "clz", "brev"):
            self.intrinsics.add(f"declare i{size} @llvm.ctlz.i{size}(i{size}, i1)")
            if name == "clz":
                return kind, self.emit(f"call i{size} @llvm.ctlz.i{size}(i{size} {values[0]}, i1 0)")
            return kind, self.call({"popc": "ctpop", "brev": "bitreverse"}[name], kind, *values)
        if name in ("min", "max"):
            return kind, self.call(sign + name, kind, *values)
        if name == "abs":
            return kind, self.call("smax", kind, values[0], self.emit(f"sub i{size} 0, {values[0]}"))
        assert len(options) == 1, (name, options)
        how = (BINARY | {"div": sign + "div", "rem": sign + "rem", "neg": "sub", "not": "xor"})[name]
        left, right = {"neg": ["0"], "not": ["-1"]}.get(name, []) + values
        return kind, self.emit(f"{how} i{size} {left}, {right}")

    def rearrange(self, name, kind, values, operands):
        type_ = llvm_type(kind)
        if name == "prmt":
            # Each of the selector's four digits picks a byte of the two words, or just that byte's sign.
            self.pack("b64", "%pair", f"{{{operands[0]}, {operands[1]}}}")
            pair = self.emit(f"bitcast i64 {self.read('%pair', 'b64')} to <8 x i8>")
            for byte in range(4):
                digit = self.emit(f"lshr i32 {values[2]}, {4 * byte}")
                chosen = self.emit(f"extractelement <8 x i8> {pair}, i32 {self.emit(f'and i32 {digit}, 7')}")
                is_sign = self.emit(f"trunc i32 {self.emit(f'lshr i32 {digit}, 3')} to i1")
                sign = self.emit(f"ashr i8 {chosen}, 7")
                self.write(f"%byte{byte}", "u8", self.emit(f"select i1 {is_sign}, i8 {sign}, i8 {chosen}"))
            self.pack("b32", "%pair", "{%byte0, %byte1, %byte2, %byte3}")
            return self.read("%pair", kind)
        start, length = map(int, operands[-2:])
        if name == "bfe":
            top = self.emit(f"shl {type_} {values[0]}, {bits(kind) - start - length}")
            return self.emit(f"{'ashr' if kind[0] == 's' else 'lshr'} {type_} {top}, {bits(kind) - length}")
        field = ((1 << length) - 1 << start) % (1 << bits(kind))
        inserted = self.emit(f"and {type_} {self.emit(f'shl {type_} {values[0]}, {start}')}, {field}")
        return self.emit(f"or {type_} {inserted}, {self.emit(f'and {type_} {values[1]}, {~field}')}")


class Kernel:
    def __init__(self, ptx):
        ptx, intrinsics, parts = re.sub(r"//.*", "", ptx), set(), [PRELUDE]
        constants = re.findall(r"\.const \.align (\d+) \.b8 (\S+)\[(\d+)\] = \{(.*?)\}", ptx)
        for alignment, name, size, content in constants:
            content = ", ".join(f"i8 {byte}" for byte in (content.split(",") + [0] * int(size))[: int(size)])
            parts.append(f'@"{name}" = global [{size} x i8] [{content}], align {alignment}')
        pattern = r"\.(entry|func) +(?:\([^)]*\) )?(\w+)\(([^)]*)\)\s*\{(.*?)^\}"
        for role, name, parameters, body in re.findall(pattern, ptx, re.DOTALL | re.MULTILINE):
            types, names = zip(*re.findall(r"\.param \.(\w+) (\w+)", parameters), strict=True)
            assert set(map(bits, types)) <= {8, 64}
            parts.append(Function(name, names, body, intrinsics).text)
            if role == "entry":
                self.name, self.parameter_count = name, len(names)
        module = llvm.parse_assembly("\n".join([*parts, *intrinsics]))
        module.verify()
        machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
        self.engine = llvm.create_mcjit_compiler(module, machine)
        self.engine.finalize_object()
        self.constants = [
            (self.address(name), self.address(name) + int(size)) for _, name, size, _ in constants
        ]

    def address(self, name):
        return self.engine.get_global_value_address(name)

    def launch(self, blocks, threads, arguments, arrays):
        """`arguments` points at a pointer to each. `arrays` has the start and end of what it may touch."""
        ranges = np.array([*arrays, *self.constants, (0, 0)], np.int64)
        ctypes.c_int64.from_address(self.address("ranges")).value = ranges.ctypes.data
        faults = ctypes.c_int64.from_address(self.address("faults"))
        faults.value = 0
        special = (ctypes.c_int64 * 3).from_address(self.address("special"))
        run = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.engine.get_function_address(self.name))
        # Backwards, since nothing may depend on the threads' order.
        for block, thread in itertools.product(reversed(range(blocks)), reversed(range(threads))):
            special[:] = thread, threads, block
            run(arguments)
        if faults.value:
            raise MemoryError(f"{self.name} touched memory that is misaligned or not its own.")
