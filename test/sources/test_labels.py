import random

import pytest

from follower_ros.core.encounter import SECOND, Box
from follower_ros.errors import InvalidInput
from follower_ros.sources.labels import read_labels, span_at, write_template
from follower_ros.tools.synthetic.footage import Footage

FIRST = 1_700_000_000 * SECOND
CLEAN = "start,end,object,category\n0,2.5,red mug,mug\n3,61.25,ball,toy\n62,70,red mug,mug\n"
EXPECTED = [(0, 2.5, "red mug", "mug"), (3, 61.25, "ball", "toy"), (62, 70, "red mug", "mug")]


@pytest.fixture
def recording():
    return Footage([None], seconds=80, rate=2, start=FIRST)


@pytest.fixture
def read(tmp_path, recording):
    def read(text, warnings=None):
        path = tmp_path / "labels.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        spans = read_labels(path, [recording], pytest.fail if warnings is None else warnings.append)
        return [
            ((s.start - FIRST) / SECOND, (s.end - FIRST) / SECOND, s.object, s.category)
            for s in spans
        ]

    return read


SAVED = {
    "clean": CLEAN,
    "excel utf-8": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "title and empty rows": "Kitchen, Monday\n,,,\n" + CLEAN.replace("\n", "\n\n"),
    "no header": CLEAN.partition("\n")[2],
    "other titles": CLEAN.replace("start,end,object", "Start time (s),END,Object name"),
    "minutes": CLEAN.replace("61.25", "1:01.25").replace("62,70", "0:01:02,01:10"),
    "other case later": CLEAN.replace("70,red mug,mug", "70,Red  Mug,"),
    "reordered with notes": "note,category,object,end,start\n"
    'x,mug,red mug,70,62\n"a, b",toy,ball,61.25,3\n,mug,red mug,2.5,0\n',
    "stamps": "start,end,object,category\n1700000000,1700000002.5,red mug,mug\n"
    "1700000003,1700000061.25,ball,toy\n1700000062,1700000070,red mug,mug\n",
    "nanoseconds": "start_timestamp,end_timestamp,object,category\n"
    + "".join(
        f"{FIRST + int(a * SECOND)},{FIRST + int(b * SECOND)},{c},{d}\n" for a, b, c, d in EXPECTED
    ),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_labels_mean_the_same_however_they_were_saved(read, text):
    assert read(text) == EXPECTED


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,5,a\n\n90,95,b", r"outside the recording \(79.5 s.* row 4"),
        ("5,5,a", "row 2: the end 5 is not after"),
        ("0,soon,a", "row 2: the end 'soon' is not a time"),
        ("0,nan,a", "not a time"),
        ("0,1:75,a", "not a time"),
        ('0,"1,234",a', "row 2: 1,234 can be read two ways"),
        ("1.7E+09,1.8E+09,a", "lost its last digits"),
        ("0,2,5,mug,cup", "row 2: more cells"),
        ('0,2,"mug\n3,4,cup', "closing quote"),
        ("0,2,a,mug\n3,4,A,toy", "row 3: 'A' is a 'toy' here"),
        ("0,2,a\x1b[2J", "row 2: A name cannot hold control"),
        ("0,2,", "names no object"),
    ],
)
def test_a_mistake_is_reported_by_row(read, rows, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(f"start,end,object,category\n{rows}\n")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (b"PK\x03\x04\x14\x00\xff\xfe", "CSV UTF-8"),
        (b"", "no header row"),
        (b"start,stop,thing\n0,1,a\n", "columns start, end, object"),
        (b"0,1,a\n" * 4_000_000, "over 20 MB"),
    ],
    ids=["utf-16", "workbook", "empty", "other columns", "huge"],
)
def test_a_file_that_is_no_table_of_labels_is_refused(read, data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(data)


def test_rows_left_blank_and_spans_that_run_past_the_end_are_warned_of(read):
    warnings = []
    assert read("start,end,object\n0,1,\n70,99,a\n", warnings) == [(70, 99, "a", "")]
    assert "no object: row 2" in warnings[0]
    assert "partly outside" in warnings[1] and "row 3" in warnings[1]


def test_a_span_of_stamps_that_jumped_back_before_the_first_frame_is_left_out(read):
    warnings = []
    assert read("start,end,object\n0,5,a\n-2.000,-1.899,a\n", warnings) == [(0, 5, "a", "")]
    assert "row 3" in warnings[0]


def test_labels_of_a_whole_recording_serve_what_a_power_loss_left_of_it(read, recording):
    recording.damaged, warnings = True, []
    assert read("start,end,object\n0,5,a\n90,95,b\n", warnings) == [(0, 5, "a", "")]
    assert "row 3" in warnings[0]


def test_a_filled_in_template_labels_the_frames_of_its_encounters(tmp_path, recording):
    rng, path = random.Random(0), tmp_path / "template.csv"
    for _ in range(30):
        stamps = [FIRST]
        while len(stamps) < 20:
            stamps.append(stamps[-1] + rng.randrange(2_000_000, 2 * SECOND))
        encounters = list(zip(stamps[::2], stamps[1::2], strict=True))
        write_template(path, encounters, FIRST)
        header, *rows = path.read_text().splitlines()
        filled = [row.replace(",,", f",thing {i},", 1) for i, row in enumerate(rows)]
        path.write_text("\n".join([header, *filled]))
        spans = read_labels(path, [recording], pytest.fail)
        assert [span_at(spans, stamp).object for stamp in stamps] == [
            f"thing {i // 2}" for i in range(20)
        ]


def test_spans_of_several_objects_may_overlap_and_those_of_one_are_joined(read):
    spans = read("start,end,object\n0,5,a\n4,8,b\n3,6,A\n6,7,a\n")
    assert spans == [(0, 6, "a", ""), (4, 8, "b", ""), (6, 7, "a", "")]


def test_a_template_of_things_side_by_side_keeps_their_times_and_outlines(tmp_path, recording):
    path, boxes = tmp_path / "template.csv", [Box(0, 5, 30, 40), Box(100, 200, 300, 400)]
    write_template(path, [(FIRST + n * SECOND, FIRST + 5 * SECOND) for n in (0, 1)], FIRST, boxes)
    path.write_text(path.read_text().replace(",,,1", ",cup,,1").replace(",,,2", ",pen,,2"))
    spans = read_labels(path, [recording], pytest.fail)
    assert [(span.object, span.outline) for span in spans] == [("cup", boxes[0]), ("pen", boxes[1])]
    assert all(span.end > FIRST + 5 * SECOND for span in spans)
    path.write_text(path.read_text().replace("30x40", "30 40"))
    with pytest.raises(InvalidInput, match="row 2: the outline"):
        read_labels(path, [recording], pytest.fail)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Start,End,Name", "2,3.5,mug"),
        ("onset,offset,label", "2,3.5,mug"),
        ("tmin,text,tmax", "2,mug,3.5"),
        ("Behavior,Start (s),Stop (s)", "mug,2,3.5"),
        ("startTime,endTime,label", "2,3.5,mug"),
        ("temporal_segment_start,temporal_segment_end,name", "2,3.5,mug"),
        ("Begin Time - ss.msec,End Time - ss.msec,Annotation", "2.000,3.500,mug"),
        ("Begin Time - msec,End Time - msec,object", "2000,3500,mug"),
        ("start_ms,end_ms,object,name", "2000,3500,mug,somebody"),
        (
            "Begin Time - hh:mm:ss.ms,Begin Time - msec,End Time - hh:mm:ss.ms,object",
            "00:00:02.000,2000,00:00:03.500,mug",
        ),
    ],
)
def test_the_headings_of_annotation_tools_are_understood_with_their_units(read, header, row):
    assert read(f"{header}\n{row}\n") == [(2, 3.5, "mug", "")]


@pytest.mark.parametrize("end", ["1:02:00", "01:02:00", "1:02:00 AM"])
def test_a_time_that_a_spreadsheet_took_for_hours_is_never_taken_in_silence(read, end):
    with pytest.raises(InvalidInput, match=r"row 2: .*spreadsheet"):
        read(f"start,end,object\n0,{end},mug\n")
    assert read("start,end,object\n0:00:05,0:01:00,mug\n") == [(5, 60, "mug", "")]


def test_a_span_may_begin_before_the_first_frame(read):
    assert read("start,end,object\n-0.500,2,mug\n") == [(-0.5, 2, "mug", "")]
