import errno
import os

import pytest

from sepset import InputError
from sepset.io.files import write_atomically


def test_failed_write_preserves_existing_file(tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "output.txt"
    write_atomically(path, "original")
    monkeypatch.setattr(os, "replace", raise_disk_full)
    with pytest.raises(InputError, match="no space"):
        write_atomically(path, "replacement")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "original"
