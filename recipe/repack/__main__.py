"""Run one build step: `python -m recipe.repack STEP`, in a builder's work folder."""

import argparse
import os
import sys
import sysconfig
from pathlib import Path

from . import native, wheels
from .errors import LOG_MARKER, RepackError

TREE = Path("wheel").resolve()


def unpack(platform: str, device: str) -> wheels.Wheel:
    wheel = wheels.load(Path("recipe/wheels.toml")).get((platform, device))
    if wheel is None:
        raise RepackError(f"wheels.toml has no [{platform}.{device}] row")
    if wheel.version != os.environ["PKG_VERSION"]:
        raise RepackError(
            f"wheels.toml pins {wheel}, but recipe.yaml says {os.environ['PKG_VERSION']}; "
            "`./feedstock bump VERSION` changes both"
        )
    if not TREE.exists():  # `./feedstock dev` keeps the work folder.
        wheels.unpack(wheels.fetch(wheel), TREE)
    return wheel


def run(args: argparse.Namespace) -> None:
    prefix = Path(os.environ["PREFIX"])
    match args.step:
        case "blas":
            native.install("bridges/blas", prefix, args.platform, BLAS_IMPL=args.blas)
        case "nccl":
            native.install(
                "bridges/nccl", prefix, args.platform, WITH_NCCL=str(args.nccl == "nccl")
            )
        case "extension":
            unpack(args.platform, args.device)
            tools = Path(os.environ["BUILD_PREFIX"], "Library" if os.name == "nt" else "")
            xsimd = tools / "share" / "cmake" / "xsimd"
            folders = {"MXNET_WHEEL_DIR": TREE.as_posix(), "xsimd_DIR": xsimd.as_posix()}
            own = {"win-64": "extension/engine/windows", "osx-64": "extension/engine/macos"}
            project = own.get(args.platform, "extension")
            if args.platform.startswith("linux"):
                folders["PYTHON_INCLUDE_DIR"] = sysconfig.get_path("include")
            native.install(project, prefix, args.platform, **folders, **native.compiler_cache())
        # Each step's build environment has only its own dependencies.
        case "library":
            from . import library, sbom

            wheel = unpack(args.platform, args.device)
            library.install(TREE, prefix, args.platform, args.device)
            shared = library.shared_codecs(TREE, args.platform)
            sbom.write(TREE, prefix, args.platform, args.device, wheel, shared)
        case "python":
            from . import python_package

            wheel = unpack(args.platform, args.device)
            patches, overlay = Path("patches").resolve(), Path("overlay").resolve()
            headers = python_package.requirement_headers(
                Path("recipe/recipe.yaml"), args.python_min
            )
            site_packages = prefix / "site-packages"
            python_package.install(TREE, site_packages, patches, overlay, wheel.version, headers)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m recipe.repack")
    parser.add_argument("step", choices=["blas", "nccl", "extension", "library", "python"])
    parser.add_argument("--platform", required=True)
    parser.add_argument("--device", required=True)
    parser.add_argument("--blas")
    parser.add_argument("--nccl")
    parser.add_argument("--python-min")
    try:
        run(parser.parse_args())
    except RepackError as error:
        sys.exit(f"{LOG_MARKER}{error}")


if __name__ == "__main__":
    main()
