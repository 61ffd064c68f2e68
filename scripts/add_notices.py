"""Adds to an unpacked wheel the licence of each library that auditwheel bundled."""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

INTRODUCTION = """\
This wheel carries the shared libraries below in efv.libs/, where each can be replaced by another
build of the same name. Their terms are in this folder. `apt-get source PACKAGE` on {system}
fetches their source code, which is unchanged; libtiff is built from it without JBIG.

"""


FONTS = """
FreeType is used under its own licence, the FTL. efv's library holds two fonts: DejaVu Sans, see
fonts-dejavu-core.txt; and GNU Unifont, (c) 1998-2022 Roman Czyborra, Paul Hardy and others, which
is used under the SIL Open Font License 1.1 (https://openfontlicense.org).
"""


def dpkg_query(*arguments: str) -> str:
    return subprocess.check_output(["dpkg-query", *arguments], text=True)


def main(wheel: Path) -> None:
    (metadata,) = wheel.glob("*.dist-info")
    folder = metadata / "licenses" / "bundled"
    folder.mkdir(parents=True)
    index = INTRODUCTION.format(system=platform.freedesktop_os_release()["PRETTY_NAME"])
    for library in sorted((wheel / "efv.libs").iterdir()):
        name = re.sub(r"-[0-9a-f]{8}", "", library.name)  # without auditwheel's hashes
        if name.startswith(("libjbig", "libx265")):
            sys.exit(f"{name} is under the GPL, and must not be bundled")
        package = dpkg_query("--search", f"*/{name}").partition(":")[0]
        source = dpkg_query("--show", "-f", "${source:Package} ${source:Version}\n", package)
        index += f"{name}: {source.splitlines()[0]}, see {package}.txt\n"
        terms = Path("/usr/share/doc", package, "copyright").read_text()
        (folder / f"{package}.txt").write_text(terms)
        for common in Path("/usr/share/common-licenses").iterdir():
            if re.search(re.escape(str(common)) + r"(?![-\w]|\.\d)", terms):
                shutil.copy(common, folder)
    shutil.copy("/usr/share/doc/fonts-dejavu-core/copyright", folder / "fonts-dejavu-core.txt")
    (folder / "README.txt").write_text(index + FONTS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
