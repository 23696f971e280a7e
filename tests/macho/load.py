"""Let Linux load an osx-64 environment's libraries: `python load.py MAC_PREFIX LINUX_PREFIX`.

Both systems call x86-64 functions alike. So each library's bytes go unchanged into an ELF file of
the same name under LINUX_PREFIX, beside relocations, symbols and unwinding tables that tell Linux's
dynamic loader what they told dyld. darwin.c stands in for libSystem, Linux's libc++abi for Apple's,
and Linux's OpenBLAS for the BLAS.
"""

import ctypes
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import lief
import unwinding

HERE = Path(__file__).resolve().parent
# Each after those that it needs.
LIBRARIES = ["libc++.1", "libmxnet-blas", "libmxnet", "libmxnet-extension"]
STAND_INS = ["libc++abi.so.1", "libgcc_s.so.1", "libopenblas.so.0"]
# Their arguments and results mean the same in glibc, as do all of libm's.
AS_IN_GLIBC = set((HERE / "as_in_glibc.txt").read_text().split())
# Python looks these up by their plain names.
PUBLIC = re.compile(r"_(MX|NN|mxblas_|mxnet_)\w+")
Kind = lief.MachO.Section.TYPE
POINTER = 8


def elf_name(symbol):
    return f'"macho{symbol}"'


class Image:
    """One library as it lies in memory, and what the assembler is to put at some of its places."""

    def __init__(self, path):
        self.binary = lief.MachO.parse(str(path)).take(lief.MachO.Header.CPU_TYPE.X86_64)
        assert self.binary.has_dyld_info, f"{path.name} has chained fixups, which are not read"
        segments = [each for each in self.binary.segments if each.name != "__LINKEDIT"]
        self.memory = bytearray(max(each.virtual_address + each.virtual_size for each in segments))
        for each in segments:
            self.memory[each.virtual_address : each.virtual_address + each.file_size] = each.content
        self.pointers, self.directives, self.tail = {}, defaultdict(list), []

    def sections(self, *kinds):
        return [each for each in self.binary.sections if each.type in kinds]

    def numbers(self, section, width):
        content = self.memory[section.virtual_address : section.virtual_address + section.size]
        return memoryview(content).cast("Q" if width == POINTER else "I").tolist()

    def link(self, linker):
        for rebase in self.binary.relocations:
            target = int.from_bytes(
                self.memory[rebase.address : rebase.address + POINTER], "little"
            )
            self.pointers[rebase.address] = f"image + {target}"
        for entry in self.binary.dyld_info.exports:
            if entry.address:
                self.export(entry.symbol.name, entry.address)
                linker.defined.add(entry.symbol.name)
        binds = self.binary.dyld_info.bindings
        for bind in sorted(binds, key=lambda each: each.binding_class == each.CLASS.WEAK):
            name = bind.symbol.name
            # Like dyld, leave a weak pointer as it is if no library offers another definition.
            if bind.binding_class == bind.CLASS.WEAK and name not in linker.defined:
                assert bind.address in self.pointers, f"nothing defines {name}"
            else:
                self.pointers[bind.address] = f"{linker.find(name, self)} + {bind.addend}"

    def export(self, symbol, address):
        for name in [elf_name(symbol), *[symbol[1:]] * bool(PUBLIC.fullmatch(symbol))]:
            self.tail.append(f".globl {name}\n.set {name}, image + {address}\n.size {name}, 1")

    def add_thread_locals(self):
        """Each descriptor holds a function that finds its variable, and the variable's offset."""
        parts = self.sections(Kind.THREAD_LOCAL_REGULAR, Kind.THREAD_LOCAL_ZEROFILL)
        if not parts:
            return
        first, end = parts[0].virtual_address, parts[-1].virtual_address + parts[-1].size
        for section in self.sections(Kind.THREAD_LOCAL_VARIABLES):
            for offset in range(0, section.size, 3 * POINTER):
                self.pointers[section.virtual_address + offset] = "find_thread_local"
        self.tail += ['.section .tdata, "awT"', ".balign 64", "thread_locals:"]
        self.tail += self.contents(first, end)
        # Callers expect every general register to survive, as they do in this sequence.
        self.tail += [".text", "find_thread_local:", "push %rdi"]
        self.tail += ["lea thread_locals@tlsdesc(%rip), %rax", "call *thread_locals@tlscall(%rax)"]
        self.tail += ["pop %rdi", "add %fs:0, %rax", "add 16(%rdi), %rax", "ret"]

    def add_initialisers(self):
        self.tail += ['.section .init_array, "aw"', ".balign 8"]
        for kind, width in ((Kind.MOD_INIT_FUNC_POINTERS, POINTER), (Kind.INIT_FUNC_OFFSETS, 4)):
            for section in self.sections(kind):
                self.tail += [f".quad image + {each}" for each in self.numbers(section, width)]

    def contents(self, first, end):
        lines = []
        for place in sorted({end, *self.pointers, *self.directives}):
            if not first <= place <= end:
                continue
            if place > first:
                lines.append(f'.incbin "image", {first}, {place - first}')
            lines += self.directives.get(place, [])
            first = place
            if place in self.pointers and place < end:
                lines.append(f".quad {self.pointers[place]}")
                first += POINTER
        return lines

    def assembly(self):
        for start, end, rules in unwinding.frames(self.binary, self.memory):
            self.directives[start] += [".cfi_startproc", *rules]
            self.directives[end].insert(0, ".cfi_endproc")
        self.add_thread_locals()
        self.add_initialisers()
        head = ['.section .note.GNU-stack, ""', '.section .image, "awx"', ".balign 4096", "image:"]
        return "\n".join([*head, *self.contents(0, len(self.memory)), *self.tail, ""])


class Linker:
    def __init__(self, folder):
        self.folder, self.defined = folder, set()
        self.files = [folder / name for name in STAND_INS]
        self.compile("libSystem.so", HERE / "darwin.c")
        self.system = ctypes.CDLL(str(self.files[-1]))
        self.stand_ins = [ctypes.CDLL(str(file)) for file in self.files[:-1]]

    def compile(self, name, source):
        options = ["-shared", "-fPIC", "-O2", "-Wall", "-Wextra", "-Werror", "-lm"]
        linking = f"-Wl,--no-warn-rwx-segments,-z,now,-soname,{name},-rpath,{self.folder}"
        command = ["gcc", source, *self.files, *options, linking, "-o", self.folder / name]
        subprocess.run(command, cwd=source.parent, check=True)
        self.files.append(self.folder / name)

    def find(self, symbol, image):
        if symbol in self.defined or hasattr(self.system, f"macho{symbol}"):
            return elf_name(symbol)
        name = symbol[1:].partition("$DARWIN_EXTSN")[0]
        # A library's handle also finds what it needs, such as glibc.
        is_in_libc = hasattr(ctypes.CDLL("libc.so.6"), name)
        if name in AS_IN_GLIBC or (
            not is_in_libc and any(hasattr(x, name) for x in self.stand_ins)
        ):
            return name
        trap = f".Lmissing{len(image.tail)}"
        image.tail.append(
            f'.text\n{trap}: lea 1f(%rip), %rdi\njmp macho_missing@plt\n1: .asciz "{symbol}"'
        )
        return trap


def main(mac, linux):
    lief.logging.disable()  # It complains of a stripped table, which dyld does not read.
    linker = Linker(linux / "lib")
    for name in (f"{library}.dylib" for library in LIBRARIES):
        image = Image(mac / "lib" / name)
        image.link(linker)
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "image").write_bytes(image.memory)
            Path(scratch, "image.s").write_text(image.assembly())
            linker.compile(name, Path(scratch, "image.s"))


if __name__ == "__main__":
    main(*(Path(each).resolve() for each in sys.argv[1:]))
