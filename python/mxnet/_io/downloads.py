"""Fetch a file so that only a whole and verified one takes the target's place."""

import hashlib
import os

import requests

from . import atomic

_SILENT_SECONDS = 120


def fetch(url: str, path: str, sha1: str | None = None, verify: bool = True) -> None:
    digest = hashlib.sha1(usedforsecurity=False)
    with requests.get(url, stream=True, verify=verify, timeout=_SILENT_SECONDS) as response:
        if response.status_code != requests.codes.ok:
            raise RuntimeError(f"Failed downloading url {url}: status {response.status_code}")
        response.raw.enforce_content_length = True
        with atomic.writing(os.path.expanduser(path), "wb") as file:
            for chunk in response.iter_content(1 << 16):
                digest.update(chunk)
                file.write(chunk)
            if sha1 and digest.hexdigest() != sha1:
                raise UserWarning(
                    f"{url} was downloaded, but its content hash does not match, so {path} was "
                    "not written. Try again, or check the address and the hash"
                )
