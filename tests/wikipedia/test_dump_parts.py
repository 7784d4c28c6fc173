import pytest
from tests.wikipedia.dumps import small_wiki, write_dump

from nerlink.errors import InputError
from nerlink.wikipedia.dump_parts import check_no_part_is_missing

ENDINGS = ["1.xml-p1p3", "2.xml-p4p5", "2.xml-p6p8", "3.xml-p9p9", "10.xml-p10p11"]
NAMES = [f"enwiki-20250101-pages-articles{ending}.bz2" for ending in ENDINGS]


@pytest.mark.parametrize(
    ("given", "gap"),
    [
        ([1, 2, 3], r"part 1 \(pages 1 to 3\)"),
        ([0, 1, 3], "pages 6 to 8"),
        ([3, 0], r"part 2 \(pages 4 to 8\)"),
        ([0, 1, 2, 3, 4], "parts 4 to 9"),
        ([0], "every part after the first"),
    ],
)
def test_a_gap_is_named(tmp_path, given, gap):
    with pytest.raises(InputError, match=f"enwiki-20250101-pages-articles lacks {gap};"):
        check_no_part_is_missing(tmp_path / NAMES[number] for number in given)


@pytest.mark.parametrize(
    "witness", [NAMES[3], f"{NAMES[3]}.part", "dumpstatus.json", "enwiki-20250101-sha1sums.txt"]
)
def test_a_missing_last_part_is_told_by_what_lies_beside_the_others(tmp_path, witness):
    paths = [tmp_path / name for name in NAMES[:3]]
    (tmp_path / NAMES[3].replace("20250101", "20240101")).touch()
    (tmp_path / "enwiki-20250101-pages-articles-multistream-index4.txt-p12p20.bz2").touch()
    check_no_part_is_missing(paths)
    (tmp_path / witness).write_text(" ".join(NAMES[:4]))
    with pytest.raises(InputError, match=r"lacks enwiki-20250101-pages-articles3\.xml-p9p9;"):
        check_no_part_is_missing(paths)


def test_the_import_stops_at_a_gap_unless_it_is_meant(kb_wikipedia, tmp_path):
    write_dump(tmp_path / NAMES[0], small_wiki()[:3])
    write_dump(tmp_path / NAMES[3], small_wiki()[8:9])
    command = f"{NAMES[0]} {NAMES[3]} --entities e.jsonl --workers 1"
    status, _, err = kb_wikipedia(command)
    assert (status, "lacks part 2" in err, len(list(tmp_path.iterdir()))) == (1, True, 2)
    assert kb_wikipedia(f"{command} --partial")[0] == 0


@pytest.mark.parametrize(("days", "status"), [(["2009-05-01", "2024-12-31"], 0), (["2024-11-01"] * 2, 1)])
def test_a_missing_last_part_is_told_by_the_age_of_the_last_pages(kb_wikipedia, tmp_path, days, status):
    pages = small_wiki()
    last = [
        page.replace("<revision>", f"<revision><timestamp>{day}T12:00:00Z</timestamp>")
        for page, day in zip(pages[3:5], days, strict=True)
    ]
    write_dump(tmp_path / NAMES[0], pages[:3])
    write_dump(tmp_path / NAMES[1], last)
    found, _, err = kb_wikipedia(f"{NAMES[1]} {NAMES[0]} --entities e.jsonl --workers 1")
    assert found == status
    assert (f"lack the parts after {NAMES[1]}" if status else "parts 1 to 2 of enwiki-20250101") in err
    assert status or "pages 1 to 5" in err
