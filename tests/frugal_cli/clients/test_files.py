import os
import stat

import pytest

from frugal_cli.files import write_atomically


def test_a_new_file_is_private_and_has_no_backup(tmp_path):
    path = tmp_path / "new" / "file"

    assert write_atomically(path, "é\r\n") is None
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == ("é\r\n".encode(), 0o600)


def test_a_link_to_a_missing_file_creates_that_file(tmp_path):
    (tmp_path / "link").symlink_to("real")

    write_atomically(tmp_path / "link", "text")

    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "text"


def test_a_full_disk_leaves_the_old_file_whole_and_no_litter(tmp_path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    path = tmp_path / "file"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)

    with pytest.raises(OSError, match="No space"):
        write_atomically(path, "new", backup=False)

    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
