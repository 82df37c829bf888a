import errno
import os
import stat

import pytest

from kohonet.storage.files import making_folder, replacing, replacing_all


def test_the_draft_takes_the_files_place_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("old")
    with replacing(path) as draft:
        draft.write_text("new")
        assert (draft.name, path.read_text()) == ("rows.csv", "old")
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_failure_leaves_every_file_of_a_set_as_it_was(tmp_path, failure):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("old")

    def write():
        with replacing_all([old, new]) as drafts:
            drafts[0].write_text("half")
            raise failure

    with pytest.raises(type(failure)):
        write()
    assert old.read_text() == "old"
    assert list(tmp_path.iterdir()) == [old]


def test_a_disk_that_fills_at_the_last_flush_replaces_nothing(tmp_path, monkeypatch):
    paths = [tmp_path / "a", tmp_path / "b"]
    flushes = []

    def fsync(descriptor):
        flushes.append(descriptor)
        if len(flushes) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    def write():
        with replacing_all(paths) as drafts:
            for draft in drafts:
                draft.write_text("new")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        write()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")
def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_is_written_to_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with replacing(pipe) as draft:
        assert draft == pipe
    assert pipe.is_fifo()


def test_errors_name_the_users_path_not_the_draft(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, replacing(tmp_path / "absent" / "model"):
        pass
    assert caught.value.filename == str(tmp_path / "absent" / "model")
    with pytest.raises(IsADirectoryError), replacing(tmp_path):
        pass


def test_only_new_folders_go_away_after_a_failure(tmp_path):
    (tmp_path / "old").mkdir()
    with pytest.raises(KeyError), making_folder(tmp_path / "old" / "new" / "newer"):
        raise KeyError
    assert list(tmp_path.rglob("*")) == [tmp_path / "old"]
