import pytest

from pytest_webagent.core.atomic import write_atomically


def test_a_file_is_replaced_and_keeps_its_permissions(tmp_path):
    path = tmp_path / ("n" * 255)
    write_atomically(path, b"old", durable=True)
    path.chmod(0o640)
    write_atomically(path, "né")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == ("né\n".encode(), 0o640)
    write_atomically(path, b"key", private=True)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"key", 0o600)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "kind"), [("folder", IsADirectoryError), ("missing/file", FileNotFoundError)]
)
def test_a_failure_names_the_file_and_leaves_no_draft(tmp_path, name, kind):
    (tmp_path / "folder").mkdir()
    with pytest.raises(kind) as caught:
        write_atomically(tmp_path / name, "text")
    assert caught.value.filename == str(tmp_path / name)
    assert [each.name for each in tmp_path.iterdir()] == ["folder"]
