"""What tests of published sheets share."""

import zipfile
from typing import NamedTuple

from tests.support.commands import Harmless
from tests.support.simulating import Simulation

ODD_NAME = r"=粵語 <b>|**x** ![](y) $5_%&\input{z}"


class Published(NamedTuple):
    sim: Simulation
    harmless: Harmless


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def packed(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path
