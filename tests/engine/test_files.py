import gzip
import subprocess
import sys

import pytest

from nerlink import InputError, LimitError
from nerlink.formats import files
from nerlink.formats.files import read_json_lines, read_lines


def test_lines_keep_their_endings_and_lose_the_byte_order_mark(write):
    content = "\ufeffa\r\nb\u2028c\rd\n\ne".encode()
    expected = [(1, "a\r\n"), (2, "b\u2028c\r"), (3, "d\n"), (4, "\n"), (5, "e")]
    assert list(read_lines(write("a.txt", content))) == expected
    assert list(read_lines(write("a.txt", content.decode().encode("utf-16-be")), "cp1252")) == expected
    assert list(read_lines(write("a.txt.GZ", gzip.compress(content)))) == expected


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.txt", "ok\ncafé\n".encode("cp1252"), "a.txt:2: this is not UTF-8"),
        ("a.txt", "ok\nno".encode("utf-16")[:-1], "a.txt:2: this is not UTF-16"),
        ("a.txt", "ok\n".encode("utf-16-le"), "a.txt:1: .*NUL.*UTF-8"),
        ("a.gz", b"plain\n", "a.gz: Not a gzipped file"),
        ("a.gz", gzip.compress(b"a\nb\n", mtime=0)[:-6], "a.gz.*ended before"),
    ],
    ids=["cp1252", "cut utf-16", "utf-16 without a mark", "not gzip", "cut gzip"],
)
def test_unreadable_bytes_are_named_with_their_place(write, name, content, words):
    with pytest.raises(InputError, match=words):
        list(read_lines(write(name, content)))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="absent: No such file"):
        list(read_lines(tmp_path / "absent"))
    with pytest.raises(InputError, match=tmp_path.name):
        list(read_lines(tmp_path))


def test_standard_input_has_a_name_in_messages():
    code = "import pathlib, nerlink.formats.files as f; list(f.read_lines(pathlib.Path('-')))"
    ran = subprocess.run([sys.executable, "-c", code], input=b"ok\ncaf\xe9\n", capture_output=True)
    assert b"InputError: <stdin>:2: this is not UTF-8" in ran.stderr


def test_the_line_limit(write, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_CHARS", 10)
    lines = read_lines(write("a.txt", "".join("é" * (length - 1) + "\n" for length in (9, 10, 11))))
    assert [len(next(lines)[1]) for _ in range(2)] == [9, 10]
    with pytest.raises(LimitError, match=r"a\.txt:3: the line is over 10 "):
        next(lines)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("[1]", "one JSON object a line"),
        ('{"a": 1,}', "one JSON object a line"),
        ("[" * 100_000, "nested too deeply"),
        ('{"a": ' + "1" * 5000 + "}", "number too long"),
        (r'{"a": "\ud83c"}', "half of a surrogate pair"),
    ],
    ids=["array", "comma", "deep", "long number", "surrogate"],
)
def test_bad_json_is_named_with_its_line(write, line, words):
    records = read_json_lines(write("a.jsonl", '{"a": "\\ud83c\\udf89"}\n \n' + line))
    assert next(records) == (1, {"a": "🎉"})
    with pytest.raises(InputError, match=rf"a\.jsonl:3: .*{words}"):
        next(records)
