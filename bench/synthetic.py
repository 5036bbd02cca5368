"""Shaders of any length, for measuring how compilation scales.

A fragment shader, in PCO IR, is a chain of the steps that real ones are made of. Each step reads and updates a small
state, which ends in the output, so none of them is dead.
"""

import itertools
import random

NESTING_CHANCES = (1.0, 0.4, 0.2, 0.0)  # by depth
UNIFORMS = range(24, 200)

Vector = list[str]


class Generator:
    """Writes one shader. The state is in variables, as Mesa keeps what crosses control flow."""

    COLOR = ("$0", "$1", "$2")
    POINT = ("$3", "$4", "$5")
    HASH = ("$6",)

    def __init__(self) -> None:
        self.random = random.Random(0)
        self.lines: list[str] = []
        self.instructions = 0
        self.names = itertools.count()

    def emit(self, text: str) -> None:
        self.lines.append(f"    {self.instructions:04}: {text};")
        self.instructions += 1

    def op(self, name: str, *sources: str) -> str:
        value = f"%{next(self.names)}"
        self.emit(f"{name} {', '.join([value, *sources])}")
        return value

    def split(self, vector: str, width: int) -> Vector:
        return [self.op("comp", vector, hex(index)) for index in range(width)]

    def read(self, variables: tuple[str, ...]) -> Vector:
        return [self.op("mbyp", variable) for variable in variables]

    def write(self, variables: tuple[str, ...], values: Vector) -> None:
        for variable, value in zip(variables, values, strict=True):
            self.emit(f"mbyp {variable}, {value}")

    def uniform(self) -> str:
        return self.op("mbyp", f"sh{self.random.choice(UNIFORMS)}")

    def fraction(self) -> str:
        return self.op("movi32", f"{self.random.randrange(1, 64) / 64:f}f")

    def integer(self, value: int) -> str:
        return self.op("movi32", f"{value}u")

    def dot(self, a: Vector, b: Vector) -> str:
        total = self.op("fmul", a[0], b[0])
        for x, y in zip(a[1:], b[1:], strict=True):
            total = self.op("fmad", x, y, total)
        return total

    def blend(self, colors: Vector, weight: str) -> None:
        old = self.read(self.COLOR)
        steps = [self.op("fadd", new, self.op("fneg", c)) for new, c in zip(colors, old, strict=True)]
        self.write(self.COLOR, [self.op("fmad", d, weight, c) for d, c in zip(steps, old, strict=True)])

    def light(self) -> None:
        ray = [self.op("fadd", self.uniform(), self.op("fneg", p)) for p in self.read(self.POINT)]
        scale = self.op("frsq", self.dot(ray, ray))
        facing = self.dot([self.op("fmul", r, scale) for r in ray], [self.uniform() for _ in ray])
        power = self.op("fmul", self.op("flog", self.op("fabs", facing)), self.fraction())
        self.blend([self.uniform() for _ in ray], self.op("fadd.sat", self.op("fexp", power), "sc0"))

    def warp(self) -> None:
        point = self.read(self.POINT)
        moved = [self.op("fadd", self.dot(point, [self.uniform() for _ in point]), c) for c in self.read(self.COLOR)]
        self.write(self.POINT, [self.op("fadd", m, self.op("fneg", self.op("fflr", m))) for m in moved])

    def sample(self) -> None:
        x, y, level = self.read(self.POINT)
        image, sampler = self.op("rpt4 mov", "sh4..7"), self.op("rpt4 mov", "sh12..15")
        data = self.op("vec", x, y, level, *[self.integer(0)] * 13)
        texel = self.op("smp.2d.fcnorm.replace.pplod", "drc0", image, data, sampler, "_", "4u")
        *colors, alpha = self.split(texel, 4)
        self.blend(colors, alpha)

    def noise(self) -> None:
        (state,) = self.read(self.HASH)
        state = self.op("imul32", state, self.integer(self.random.getrandbits(32) | 1), "_")
        high = self.op("shift.shr", state, self.integer(self.random.randrange(11, 19)), "_")
        state = self.op("iadd32", self.op("logical.xor", "_", state, "_", high), self.uniform(), "_")
        self.write(self.HASH, [state])
        low = self.op("unpck.u32", self.op("logical.and", "_", state, "_", self.integer(63)))
        self.blend(self.read(self.POINT), self.op("fmul", low, self.op("movi32", "0.015625f")))

    def threshold(self) -> None:
        colors, limit = self.read(self.COLOR), self.fraction()
        dark = self.op("bcmp.f32.l", self.op("max.f32", colors[0], colors[1]), limit)
        self.write(self.COLOR, [self.op("bcsel", dark, self.op("fmul", c, self.uniform()), c) for c in colors])

    def step(self) -> None:
        self.random.choice([self.light, self.light, self.warp, self.sample, self.noise, self.threshold])()

    def block(self, steps: int) -> None:
        self.lines.append(f"block B{next(self.names)}:")
        for _ in range(steps):
            self.step()

    def branch(self, depth: int) -> None:
        condition = self.op("bcmp.f32.ge", self.op("mbyp", self.random.choice(self.POINT)), self.fraction())
        self.lines.append(f"if I{next(self.names)} ({condition}) {{")
        self.block(1)
        self.nest(depth + 1)
        if self.random.random() < 0.5:
            self.lines.append("} else {")
            self.block(1)
        self.lines.append("}")

    def loop(self, depth: int) -> None:
        counter = (f"${7 + depth}",)
        self.write(counter, [self.integer(0)])
        self.lines.append(f"loop L{next(self.names)} {{")
        self.block(0)
        (count,) = self.read(counter)
        done = self.op("bcmp.s32.ge", count, self.integer(self.random.randrange(2, 4)))
        self.lines.append(f"if I{next(self.names)} ({done}) {{")
        self.block(0)
        self.emit("break")
        self.lines.append("}")
        self.block(1)
        self.nest(depth + 1)
        self.write(counter, [self.op("iadd32", count, self.integer(1), "_")])
        self.lines.append("}")

    def nest(self, depth: int) -> None:
        """Adds an if or a loop: always at the top, and the less often the deeper it would stand."""
        if self.random.random() < NESTING_CHANCES[depth]:
            self.random.choice([self.branch, self.branch, self.loop])(depth)
            self.block(self.random.randrange(2))


def shader(instructions: int, *, branching: bool) -> tuple[str, int]:
    """A shader's text and its true length, which is a little over the one asked for."""
    writer = Generator()
    writer.block(0)
    varyings = writer.split(writer.op("ditrp.pixel", "drc0", "cf4..19", "cf0..3", "0x4"), 4)
    writer.write(writer.POINT + writer.HASH, varyings)
    writer.write(writer.COLOR, [writer.uniform() for _ in writer.COLOR])
    while writer.instructions < instructions:
        if branching:
            writer.nest(0)
        else:
            writer.step()
    (state,) = writer.read(writer.HASH)
    alpha = writer.op("fmul", writer.op("unpck.u32", state), writer.dot(*[writer.read(writer.POINT)] * 2))
    pixel = writer.op("rpt4 pck.scale.u8888", writer.op("vec", *writer.read(writer.COLOR), alpha))
    writer.emit(f"mov.olchk po0, {pixel}")
    header = ['name: ""', "stage: MESA_SHADER_FRAGMENT", "internal: false", "func ENTRY main(void)", "{"]
    return "\n".join([*header, *writer.lines, "}", ""]), writer.instructions


def crowded(instructions: int, *, loaded: bool) -> tuple[str, int]:
    """As `shader`, in rogueopt's IR, for one that sums thousands of words and then scales each by the sum.

    Words that are `loaded` must be spilled. The others can be computed again.
    """
    lines = ["%base = pair sh0, sh1", "%sum0 = const 0"]
    words = instructions // 7
    for word in range(words):
        lines += [
            f"%offset{word} = imad vi0, 4, {256 * word}",
            f"%address{word} = offset.u %base, %offset{word}",
            f"%word{word} = " + (f"ld.global %address{word}" if loaded else f"fmul vi0, {word + 2}.5"),
            f"%sum{word + 1} = fmad %sum{word}, sh2, %word{word}",
        ]
    for word in range(words):
        lines += [
            f"%scaled{word} = fmul %word{word}, %sum{words}",
            f"%biased{word} = fadd %scaled{word}, sh3",
            f"st.b32.global %address{word}, %biased{word}",
        ]
    return "\n".join(["rogueopt-ir 1", "stage compute", *lines, ""]), len(lines)
