"""Relink the Linux engine to the bridge, the NCCL library, the codecs and our operators."""

import re
import struct
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.hash import ELFHashTable

from . import bridge, image_codecs
from .errors import RepackError

# conda-forge's floor, and what the recipe declares.
GLIBC_FLOOR = (2, 17)
REPLACED_LIBRARY = re.compile(r"lib(openblas|gfortran|quadmath|armpl\w*|amath|astring|nccl)[.-]")
# What the recipe's run dependencies, glibc and the NVIDIA driver provide.
PROVIDED_LIBRARY = re.compile(
    r"(ld-linux[\w-]+|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|gomp"
    r"|cuda|cudart|cudnn|cublas|cufft|curand|cusolver|cusparse|nvrtc|nvToolsExt))\.so"
)
NCCL_ROUTINES = {
    "ncclBcast",
    "ncclCommDestroy",
    "ncclCommInitAll",
    "ncclGroupEnd",
    "ncclGroupStart",
    "ncclReduce",
}
# GCC's start-up code imports this weakly, and calls it only for transactional memory.
SPARE_IMPORT = "_ITM_registerTMCloneTable"
INSTALL_OPERATORS = "mxnet_linalg_install"

SYMBOL = struct.Struct("<IBBHQQ")  # name, info, other, section, value, size
RELOCATION = struct.Struct("<QIIq")  # address, type, symbol, addend
DYNAMIC = struct.Struct("<qQ")  # tag, value
DT_NEEDED, DT_INIT_ARRAY, DT_FINI_ARRAY, DT_INIT_ARRAYSZ, DT_FINI_ARRAYSZ = 1, 25, 26, 27, 28
DT_VERNEED, DT_VERNEEDNUM = 0x6FFFFFFE, 0x6FFFFFFF
VERSION_INDEX = struct.Struct("<H")
NEEDED_FILE = struct.Struct("<HHIII")  # format, versions, name, distance to them, and to the next
NEEDED_VERSION = struct.Struct("<IHHII")  # hash, flags, index, name, distance to the next
GLOBAL_FUNCTION = 0x12
GLOBAL, WEAK, TYPE_BITS = 0x10, 0x20, 0x0F
UNVERSIONED = 1
POINTER_SIZE = 8


def parse(stream: BinaryIO) -> Any:
    try:
        return ELFFile(stream)  # type: ignore[no-untyped-call, unused-ignore]
    except ELFError as error:
        raise RepackError(f"{Path(stream.name).name} is not a readable ELF file: {error}") from None


class Engine:
    """The dynamic tables of an engine. They are read in bulk, as they hold some 100,000 entries."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            elf = parse(stream)
            sections = {section.name: section for section in elf.iter_sections()}
            self.offsets = {name: section["sh_offset"] for name, section in sections.items()}
            self.headers = {name: section.header for name, section in sections.items()}
            self.header_offsets = {
                name: elf["e_shoff"] + elf.get_section_index(name) * elf["e_shentsize"]
                for name in sections
            }
            self.strings = strings = sections[".dynstr"].data()
            self.symbols = symbols = list(SYMBOL.iter_unpack(sections[".dynsym"].data()))
            self.version_indexes = [
                index for (index,) in VERSION_INDEX.iter_unpack(sections[".gnu.version"].data())
            ]
            self.version_table = sections[".gnu.version_r"].data()
            calls = RELOCATION.iter_unpack(sections[".rela.plt"].data())
            self.dynamic = list(DYNAMIC.iter_unpack(sections[".dynamic"].data()))
            self.relocations = list(RELOCATION.iter_unpack(sections[".rela.dyn"].data()))
            self.versions = [
                version.name
                for section in elf.iter_sections("SHT_GNU_verneed")
                for _, versions in section.iter_versions()
                for version in versions
            ]

        def text(start: int) -> str:
            return str(strings[start : strings.index(0, start)].decode())

        self.needed = [text(value) for tag, value in self.dynamic if tag == DT_NEEDED]
        self.imports = {
            text(name): index
            for index, (name, _, _, section, _, _) in enumerate(symbols)
            if name and section == 0
        }
        self.definitions = {
            text(name): index
            for index, (name, _, _, section, _, _) in enumerate(symbols)
            if section != 0 and not strings.startswith(b"_Z", name)  # C++ is of no interest.
        }
        self.called = {symbol for _, _, symbol, _ in calls}

    def codecs(self) -> list[image_codecs.Codec]:
        """The codecs that can be replaced. A hidden one, as libtiff is on Arm, cannot."""
        exported = [codec for codec in image_codecs.CODECS if codec.entry in self.definitions]
        for codec in exported:
            if self.definitions[codec.entry] not in self.called:
                raise RepackError(f"the engine exports {codec.name}, but binds to its own copy")
        return exported

    def nccl_imports(self) -> set[str]:
        return {name for name in self.imports if name.startswith("nccl")}


def build_id(path: Path) -> str:
    with path.open("rb") as stream:
        for section in parse(stream).iter_sections("SHT_NOTE"):
            for note in section.iter_notes():
                if note["n_type"] == "NT_GNU_BUILD_ID":
                    return str(note["n_desc"])
    raise RepackError(f"{path.name} has no GNU build ID")


def check(path: Path) -> None:
    engine = Engine(path)
    bridge.check_covers(bridge.routines_among(engine.imports))
    if unknown := sorted(engine.nccl_imports() - NCCL_ROUTINES):
        raise RepackError(f"libmxnet-nccl lacks routines that the engine imports: {unknown}")
    for library in engine.needed:
        if not REPLACED_LIBRARY.match(library) and not PROVIDED_LIBRARY.match(library):
            raise RepackError(f"the engine needs {library}, which the recipe does not provide")
    for version in engine.versions:
        numbers = re.fullmatch(r"GLIBC_(\d+)\.(\d+).*", version)
        if numbers and (int(numbers[1]), int(numbers[2])) > GLIBC_FLOOR:
            floor = ".".join(map(str, GLIBC_FLOOR))
            raise RepackError(f"the engine needs {version}, but the packages promise glibc {floor}")
    last_initialiser_edits(engine)
    engine.codecs()


def last_initialiser_edits(engine: Engine) -> dict[int, bytes]:
    """Return the bytes, by file offset, that make SPARE_IMPORT the last static initialiser.

    Libraries that the engine needs start before it, when it has no operators to replace yet. So
    .init_array grows over the one slot of .fini_array that follows it, and that slot trades places
    with the spare import's slot in the GOT. No code or data moves.
    """
    tags = dict(engine.dynamic)
    symbol = engine.imports.get(SPARE_IMPORT)
    slot = tags.get(DT_FINI_ARRAY, 0)
    finalisers = [i for i, entry in enumerate(engine.relocations) if entry[0] == slot]
    spares = [i for i, entry in enumerate(engine.relocations) if entry[2] == symbol]
    if (
        symbol is None
        or (len(finalisers), len(spares), tags.get(DT_FINI_ARRAYSZ)) != (1, 1, POINTER_SIZE)
        or tags[DT_INIT_ARRAY] + tags[DT_INIT_ARRAYSZ] != slot
    ):
        raise RepackError(
            "the engine's layout has no room for the call that installs our operators"
        )
    got_slot = engine.relocations[spares[0]][0]

    def relocation_address(index: int) -> int:
        return int(engine.offsets[".rela.dyn"] + index * RELOCATION.size)

    def dynamic_value(tag: int) -> int:
        index = engine.dynamic.index((tag, tags[tag]))
        return int(engine.offsets[".dynamic"] + index * DYNAMIC.size + POINTER_SIZE)

    words = {
        relocation_address(finalisers[0]): got_slot,
        relocation_address(spares[0]): slot,
        dynamic_value(DT_FINI_ARRAY): got_slot,
        dynamic_value(DT_INIT_ARRAYSZ): tags[DT_INIT_ARRAYSZ] + POINTER_SIZE,
    }
    edits = {offset: struct.pack("<Q", word) for offset, word in words.items()}
    # No longer weak: a missing function is then a loader error, and not a jump to address 0.
    edits[engine.offsets[".dynsym"] + symbol * SYMBOL.size + 4] = bytes([GLOBAL_FUNCTION])
    return edits


@dataclass(frozen=True)
class Replacement:
    """A shared library that takes the place of a codec inside the engine."""

    soname: str
    # The public symbols that the engine uses, each with its version, if it has one.
    imports: dict[str, str | None]
    # The codec's other symbols, which only its own code refers to.
    unused: set[str]

    @property
    def versions(self) -> list[str]:
        return sorted(set(filter(None, self.imports.values())))


def exports(path: Path) -> tuple[str, dict[str, str | None]]:
    """A library's soname, and its symbols with their versions."""
    with path.open("rb") as stream:
        elf = parse(stream)
        (soname,) = elf.get_section_by_name(".dynamic").iter_tags("DT_SONAME")
        versions = {
            version["vd_ndx"]: next(names).name
            for section in elf.iter_sections("SHT_GNU_verdef")
            for version, names in section.iter_versions()
        }
        indexes = elf.get_section_by_name(".gnu.version").iter_symbols()
        symbols = elf.get_section_by_name(".dynsym").iter_symbols()
        return soname.soname, {
            symbol.name: versions.get(index["ndx"])
            for symbol, index in zip(symbols, indexes, strict=True)
            if symbol["st_shndx"] != "SHN_UNDEF" and symbol["st_size"]
        }


def replacement(codec: image_codecs.Codec, engine: Engine, prefix: Path) -> Replacement:
    public = image_codecs.public_names(codec, prefix)
    soname, offered = exports(prefix / "lib" / codec.library)
    own = {name for name in engine.definitions if re.fullmatch(codec.symbols, name)}
    used = {name for name in own & public if engine.definitions[name] in engine.called}
    if missing := sorted(used - offered.keys()):
        raise RepackError(f"{soname} lacks functions that the engine calls: {missing}")
    # The engine comes first in the loader's search, so the library would call these old ones.
    if shadowed := sorted(offered.keys() & engine.definitions.keys() - own):
        raise RepackError(f"the engine would still define parts of {soname}: {shadowed}")
    return Replacement(soname, {name: offered[name] for name in sorted(used)}, own - used)


def import_edits(engine: Engine, replacements: list[Replacement], room: Any) -> dict[int, bytes]:
    """Return the bytes, by file offset, that turn the codecs' definitions into imports.

    The imports get versions, as a linker would give them, so that another ABI of the same library
    in the process does not take the calls. The longer table of versions goes to `room`, the header
    of a section that is no longer in use.
    """

    def string(text: str) -> int:
        return int(engine.strings.rindex(f"{text}\0".encode()))

    versioned = [library for library in replacements if library.versions]
    names = [version for library in versioned for version in library.versions]
    indexes = {name: i for i, name in enumerate(names, max(engine.version_indexes) + 1)}
    table = b""
    for library in versioned:
        count, size = len(library.versions), NEEDED_VERSION.size
        total = NEEDED_FILE.size + count * size
        table += NEEDED_FILE.pack(1, count, string(library.soname), NEEDED_FILE.size, total)
        for name in library.versions:
            digest = ELFHashTable.elf_hash(name)  # type: ignore[no-untyped-call, unused-ignore]
            step = 0 if name == library.versions[-1] else size
            table += NEEDED_VERSION.pack(digest, 0, indexes[name], string(name), step)
    table += engine.version_table

    padding = -room["sh_offset"] % POINTER_SIZE
    address, offset = room["sh_addr"] + padding, room["sh_offset"] + padding
    old = engine.headers[".gnu.version_r"]
    files = old["sh_info"] + len(versioned)
    moved = {DT_VERNEED: address, DT_VERNEEDNUM: files}
    disguised = {(DT_NEEDED, string(name)) for name in names}
    dynamic = [
        (t, moved.get(t, value)) for t, value in engine.dynamic if (t, value) not in disguised
    ]
    dynamic += [(0, 0)] * (len(engine.dynamic) - len(dynamic))
    edits = {
        offset: table,
        # The header's fields from the address on.
        engine.header_offsets[".gnu.version_r"] + 16: struct.pack(
            "<QQQII", address, offset, len(table), old["sh_link"], files
        ),
        engine.offsets[".dynamic"]: b"".join(DYNAMIC.pack(*entry) for entry in dynamic),
    }
    for library in replacements:
        for name in [*library.imports, *library.unused]:
            index = engine.definitions[name]
            start, info, *_ = engine.symbols[index]
            # Weak, so that a later release of the library may drop its private symbols.
            binding = WEAK if name in library.unused else GLOBAL
            symbol = SYMBOL.pack(start, binding | info & TYPE_BITS, 0, 0, 0, 0)
            edits[engine.offsets[".dynsym"] + index * SYMBOL.size] = symbol
            version = VERSION_INDEX.pack(indexes.get(library.imports.get(name) or "", UNVERSIONED))
            edits[engine.offsets[".gnu.version"] + index * VERSION_INDEX.size] = version
    return edits


def write(path: Path, edits: dict[int, bytes]) -> None:
    with path.open("r+b") as stream:
        for offset, data in edits.items():
            stream.seek(offset)
            stream.write(data)


def relink(path: Path) -> None:
    """`path` is in the lib/ of a prefix that has the codecs' libraries and headers."""
    engine, prefix = Engine(path), path.parents[1]
    for codec in engine.codecs():
        image_codecs.check_abi(codec, path, prefix)
    replacements = [replacement(codec, engine, prefix) for codec in engine.codecs()]
    write(path, last_initialiser_edits(engine))

    renames = {name: f"mxblas_{name}" for name in bridge.routines_among(engine.imports)}
    renames |= {name: f"mxnccl_{name}" for name in engine.nccl_imports()}
    renames[SPARE_IMPORT] = INSTALL_OPERATORS
    ours = ["libmxnet-blas.so", "libmxnet-extension.so"]
    if engine.nccl_imports():
        ours.append("libmxnet-nccl.so")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "renames")
        table.write_text("".join(f"{old} {new}\n" for old, new in sorted(renames.items())))
        arguments = ["--rename-dynamic-symbols", str(table)]
        for library in filter(REPLACED_LIBRARY.match, engine.needed):
            arguments += ["--remove-needed", library]
        for library in ours:
            arguments += ["--add-needed", library]
        # patchelf has no other way to store the versions' names; import_edits removes the entries.
        for name in [name for each in replacements for name in (each.soname, *each.versions)]:
            arguments += ["--add-needed", name]
        arguments += ["--force-rpath", "--set-rpath", "$ORIGIN"]
        result = subprocess.run(["patchelf", *arguments, path], capture_output=True, text=True)
    if result.returncode != 0:
        raise RepackError(f"patchelf failed on {path.name}: {result.stderr.strip()}")
    # To lengthen the table of strings, patchelf has moved it.
    write(path, import_edits(Engine(path), replacements, room=engine.headers[".dynstr"]))
