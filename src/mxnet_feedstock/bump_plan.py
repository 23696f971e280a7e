"""Choose the release, and each row's wheel from it, and describe the result."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.version import Version
from repack.wheels import Wheel

from .bump_index import IndexFile
from .errors import FeedstockError

# A platform tag is a system, the oldest release of it that the wheel runs on, and a CPU.
_PLATFORM_TAG = re.compile(r"(manylinux|macosx|win)(\d*|_\d+_\d+)_([a-z]\w*)", re.ASCII)
_GLIBC_OF_OLD_TAG = {"1": "_2_5", "2010": "_2_12", "2014": "_2_17"}


@dataclass(frozen=True)
class Row:
    platform: str
    device: str
    old: Wheel
    new: Wheel
    note: str
    url: str = ""

    @property
    def changed(self) -> bool:
        return self.new != self.old


@dataclass(frozen=True)
class Plan:
    release: Version
    rows: list[Row]

    @property
    def changed(self) -> list[Row]:
        return [row for row in self.rows if row.changed]


def choose(
    pins: Mapping[tuple[str, str], Wheel],
    files: Mapping[str, Sequence[IndexFile]],
    named: Version | None,
) -> Plan:
    """Plan a bump to the named release, or else the newest stable one. `files` is by project."""
    fitting = {
        key: [file for file in files[pin.name] if _tags_like(pin.tag, file)]
        for key, pin in pins.items()
    }
    everything = [file for found in fitting.values() for file in found]
    stable = [f.version for f in everything if not f.yanked and not f.version.is_prerelease]
    release = named or max(stable, default=None)
    if release is None:
        raise FeedstockError("the index has no stable release of MXNet for our platforms")
    releases = sorted({file.version for file in everything})
    if release not in releases:
        raise FeedstockError(
            f"the index has no wheel of MXNet {release} for our platforms; its newest releases "
            f"are: {', '.join(map(str, releases[-6:])) or 'none'}"
        )
    rows = [_row(key, pin, fitting[key], release, bool(named)) for key, pin in pins.items()]
    return Plan(releases[releases.index(release)], rows)


def _row(
    key: tuple[str, str], pin: Wheel, files: list[IndexFile], release: Version, named: bool
) -> Row:
    def kept(note: str) -> Row:
        return Row(*key, pin, pin, note)

    offered = [file for file in files if file.version == release]
    if not offered:
        return kept(f"keeps its pin: no wheel of {release}")
    if Version(pin.version) == release and any(file.sha256 == pin.sha256 for file in offered):
        return kept("up to date")
    if not named and Version(pin.version) > release:
        return kept("keeps its pin: it is newer")
    if not named and Version(pin.version) == release:
        return kept(f"keeps its pin, but the index has another hash; `bump {release}` takes that")

    def preference(file: IndexFile) -> tuple[object, ...]:
        tag = _tags_like(pin.tag, file)[0]
        # The highest build tag comes last, as that is the one that pip will download.
        return not file.yanked, tag == pin.tag, [-part for part in _floor(tag)], file.build

    file = max(offered, key=preference)
    if file.yanked and not named:
        return kept(f"keeps its pin: the wheel of {release} is yanked")
    if not re.fullmatch("[0-9a-f]{64}", file.sha256):
        raise FeedstockError(f"the index gives no valid sha256 for {file.filename}")
    new = Wheel(pin.name, str(file.version), _tags_like(pin.tag, file)[0], file.sha256)
    notes = {
        "updated" if new.version != pin.version else "new hash": True,
        "YANKED upstream": file.yanked,
        f"tag is now `{new.tag}`: check the recipe's system floor": new.tag != pin.tag,
    }
    return Row(*key, pin, new, "; ".join(note for note, holds in notes.items() if holds), file.url)


def _tags_like(pinned: str, file: IndexFile) -> list[str]:
    """The file's tags for the pinned system and CPU: the pinned one, then the most lenient."""
    target = _PLATFORM_TAG.fullmatch(pinned)
    if target is None:
        raise FeedstockError(f"wheels.toml: {pinned!r} is not a manylinux, macosx or win tag")
    tags = [
        tag.platform
        for tag in file.tags
        if (tag.interpreter, tag.abi) == ("py3", "none")
        and (found := _PLATFORM_TAG.fullmatch(tag.platform))
        and found.group(1, 3) == target.group(1, 3)
    ]
    return sorted(tags, key=lambda tag: (tag != pinned, _floor(tag), tag))


def _floor(tag: str) -> list[int]:
    release = _PLATFORM_TAG.sub(r"\2", tag)
    return [int(part) for part in re.findall(r"\d+", _GLIBC_OF_OLD_TAG.get(release, release))]


def summary(plan: Plan, old_build: int, new_build: int) -> str:
    """Markdown whose first line suits a commit's subject or a pull request's title."""
    lines = [
        f"Update MXNet to {plan.release}" if plan.changed else f"Up to date: MXNet {plan.release}",
        "",
        "| platform | device | wheel | was | now | |",
        "|---|---|---|---|---|---|",
        *(
            f"| {row.platform} | {row.device} | {row.old.name} | {row.old.version} "
            f"| {row.new.version} | {row.note} |"
            for row in plan.rows
        ),
    ]
    if plan.changed:
        lines += [
            "",
            f"The build number is {new_build} (was {old_build}). For each new wheel, the hash "
            "matches, the patches apply and the bridge covers the binary's imports.",
        ]
    if plan.changed and len(plan.changed) < len(plan.rows):
        lines += [
            "",
            "Rows that did not change may rebuild under names that are already published: "
            "see docs/bumping.md.",
        ]
    return "\n".join(lines)
