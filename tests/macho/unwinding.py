"""Apple's compact unwinding table, as directives from which the assembler makes DWARF's.

Functions that it leaves to DWARF get no rules, so an exception that meets one ends the process.
"""

import functools
import itertools
import struct

REGISTERS = ["rbx", "r12", "r13", "r14", "r15", "rbp"]
WITH_FRAME_POINTER, WITH_SMALL_STACK, WITH_LARGE_STACK = 1, 2, 3
COMPRESSED_PAGE = 3


def bits(number, lowest, count):
    return number >> lowest & (1 << count) - 1


class Table:
    def __init__(self, content):
        self.content = content
        _, *places = self.words(0, 7)
        self.common, self.personalities = self.words(*places[0:2]), self.words(*places[2:4])
        # The first address of each page, where the page is, and where its handlers' data is listed.
        self.pages = list(itertools.batched(self.words(places[4], 3 * places[5]), 3, strict=True))
        first, end = self.pages[0][2], self.pages[-1][2]
        self.handlers = dict(
            itertools.batched(self.words(first, (end - first) // 4), 2, strict=True)
        )

    def words(self, offset, count):
        return struct.unpack_from(f"<{count}I", self.content, offset)

    def entries(self):
        """The address at which each encoding starts to hold."""
        for base, page, _ in self.pages[:-1]:
            kind, offset, count, own_offset, own_count = struct.unpack_from(
                "<I4H", self.content, page
            )
            if kind != COMPRESSED_PAGE:
                yield from itertools.batched(self.words(page + offset, 2 * count), 2, strict=True)
                continue
            encodings = self.common + self.words(page + own_offset, own_count)
            for entry in self.words(page + offset, count):
                yield base + bits(entry, 0, 24), encodings[entry >> 24]
        yield self.pages[-1][0], 0


@functools.cache
def orders(count):
    return list(itertools.permutations(REGISTERS, count))


def saved_registers(encoding, code):
    mode, size = bits(encoding, 24, 4), bits(encoding, 16, 8)
    if mode == WITH_FRAME_POINTER:
        rules = [".cfi_def_cfa %rbp, 16", ".cfi_offset %rbp, -16"]
        for slot in range(5):
            if number := bits(encoding, 3 * slot, 3):
                rules.append(f".cfi_offset %{REGISTERS[number - 1]}, {8 * (slot - size - 2)}")
        return rules
    if mode == WITH_SMALL_STACK:
        stack = 8 * size
    elif mode == WITH_LARGE_STACK:  # `size` is where the function's code has the number
        stack = struct.unpack_from("<I", code, size)[0] + 8 * bits(encoding, 13, 3)
    else:
        return []
    order = orders(bits(encoding, 10, 3))[bits(encoding, 0, 10)]
    pushed = [f".cfi_offset %{name}, {-8 * (i + 2)}" for i, name in enumerate(reversed(order))]
    return [f".cfi_def_cfa_offset {stack}", *pushed]


def frames(binary, memory):
    """Each range of code, and its rules."""
    table = Table(bytes(binary.get_section("__unwind_info").content))
    for (start, encoding), (end, _) in itertools.pairwise(table.entries()):
        rules = saved_registers(encoding, memoryview(memory)[start:])
        if rules and start in table.handlers:
            routine = table.personalities[bits(encoding, 28, 2) - 1]
            # Both are relative, and the first is reached through a pointer.
            rules.append(f".cfi_personality 0x9b, image + {routine}")
            rules.append(f".cfi_lsda 0x1b, image + {table.handlers[start]}")
        if rules and start < end:
            yield start, end, rules
