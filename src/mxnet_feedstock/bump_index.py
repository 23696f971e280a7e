"""Ask pip's configured package index which wheels a project has."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

import requests
from packaging.tags import Tag
from packaging.utils import BuildTag, InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version

# No public command gives the settings after pip has merged its defaults, files and variables.
from pip._internal.commands import create_command

from .errors import FeedstockError

_SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"


@dataclass(frozen=True)
class IndexFile:
    filename: str
    version: Version
    build: BuildTag
    tags: frozenset[Tag]
    url: str
    sha256: str
    yanked: bool


class Index:
    def __init__(self) -> None:
        self._pip, _ = create_command("download").parse_args([])
        self._url: str = self._pip.index_url.rstrip("/")

    def __str__(self) -> str:
        return "the package index " + re.sub(r"//[^/]*@", "//", self._url)

    def wheels(self, project: str) -> list[IndexFile]:
        """The project's wheels, by PEP 691 or else the older JSON API; none if it is unknown."""
        name = canonicalize_name(project)
        simple = self._get(f"{self._url}/{name}/", f"{_SIMPLE_JSON}, text/html;q=0.01")
        try:
            if simple.ok and "json" in simple.headers.get("Content-Type", ""):
                return _wheels(simple.url, simple.json()["files"], "hashes")
            root = re.sub("/(simple|pypi)$", "", self._url)
            older = self._get(f"{root}/pypi/{name}/json", "application/json")
            if older.ok:
                releases = older.json()["releases"].values()
                return _wheels(older.url, [file for each in releases for file in each], "digests")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise FeedstockError(f"{self} gave malformed JSON for {name}: {error!r}") from error
        if simple.status_code != 404:
            raise FeedstockError(f"{self} has no JSON API (PEP 691 or /pypi/{name}/json)")
        return []

    def _get(self, url: str, accept: str) -> requests.Response:
        proxy = self._pip.proxy
        try:
            response = requests.get(
                url,
                headers={"Accept": accept},
                timeout=self._pip.timeout,
                verify=self._pip.cert or True,
                cert=self._pip.client_cert,
                proxies={"http": proxy, "https": proxy} if proxy else None,
            )
        except requests.RequestException as error:
            # The error's own text may repeat a password from the address.
            raise FeedstockError(
                f"cannot reach {self} ({type(error).__name__}); "
                "check the network and pip's settings"
            ) from None
        if not response.ok and response.status_code not in (404, 406):
            raise FeedstockError(f"{self} answered {response.status_code} {response.reason}")
        return response


def _wheels(page_url: str, files: list[dict[str, Any]], hashes_key: str) -> list[IndexFile]:
    wheels = []
    for file in files:
        try:
            _, version, build, tags = parse_wheel_filename(file["filename"])
        except InvalidWheelFilename:
            continue  # A source archive, or a name that pip would pass over too.
        url = urljoin(page_url, file["url"])
        sha256 = file[hashes_key].get("sha256", "").lower()
        yanked = file.get("yanked") not in (None, False)
        wheels.append(IndexFile(file["filename"], version, build, tags, url, sha256, yanked))
    return wheels
