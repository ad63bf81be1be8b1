"""The page in Chromium, against real nodes as separate processes."""

import base64
import dataclasses
import itertools
import re
from urllib.parse import urlsplit

import pytest

from follower_ros import msg
from follower_ros.nodes.calls import LATEST
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.tools.synthetic.footage import Thing
from support.camera import SMALL_MODEL
from support.graph import PATIENCE, Graph, wait_for
from support.stage import QUIET, Stage, console_url

expect = pytest.importorskip("playwright.sync_api").expect

MUG, BALL, BOTTLE = Thing("mug", 0), Thing("ball", 0), Thing("bottle", 0)
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
TOKEN = "a token for this test"

expect.set_options(timeout=1000 * PATIENCE)


class Console(Stage):
    def __init__(self, graph):
        self.embedding = graph.start("embedding", **SMALL_MODEL)
        graph.start("restructuring", splits="never")
        self.recognition = graph.start("recognition", **QUIET)
        self.operator = graph.start("operator")
        super().__init__(graph)
        self.url = console_url(self.operator)

    def restart_operator(self, **parameters):
        port = urlsplit(self.url).port
        self.operator = self.graph.start("operator", console_port=port, **parameters)
        assert console_url(self.operator) == self.url


@pytest.fixture(scope="module")
def nodes(tmp_path_factory, browser):
    with Graph(tmp_path_factory.mktemp("console")) as graph, Console(graph) as console:
        yield console


@pytest.fixture
def stage(nodes):
    nodes.clear()
    return nodes


@pytest.fixture
def visit(browser, stage):
    """Opens a page. Each fails its test by a script error, or by a request to anywhere else."""
    pages, errors, requests = [], [], []

    def visit(place="", device=DESKTOP):
        pages.append(page := browser.new_page(**device))
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"{stage.url}#{place}")
        return page

    yield visit
    for page in pages:
        page.close()
    assert not errors
    assert all(url.startswith((stage.url, "data:")) for url in requests)


def button(scope, name):
    return scope.get_by_role("button", name=name)


def tile(scope, name):
    return scope.locator("button.tile:visible", has_text=name)


def top_dialog(page):
    return page.locator("dialog[open]").last


def type_and_enter(page, text):
    top_dialog(page).locator("form input").fill(text)
    page.keyboard.press("Enter")


def expect_pictures(scope, count):
    expect(scope.locator("img")).to_have_count(count)
    for image in scope.locator("img").all():
        image.scroll_into_view_if_needed()
        expect(image).not_to_have_js_property("naturalWidth", 0)


def overlapping(boxes):
    def overlap(a, b, axis, side):
        return a[axis] < b[axis] + b[side] and b[axis] < a[axis] + a[side]

    pairs = itertools.combinations(boxes, 2)
    return any(overlap(*pair, "x", "width") and overlap(*pair, "y", "height") for pair in pairs)


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_what_is_held_up_and_taught_is_called_by_name_in_the_live_view(stage, visit):
    def viewers():
        return stage.graph.node.count_subscribers("embedding/live_view/compressed")

    assert not viewers()
    page = visit()
    with stage.showing(MUG):
        expect(page.locator("#frame")).to_be_visible()
        expect(page.locator("#boxes")).to_contain_text(re.compile("Something new|object "))
        page.get_by_label("Name", exact=True).fill("マグ cup")
        page.get_by_label("Class", exact=True).fill("crockery")
        page.route("**/api/teach", lambda _: None)  # held back, so that progress cannot be missed
        button(page, "Teach").click()
        expect(page.locator("#teaching progress")).to_be_visible()
        page.get_by_label("Name", exact=True).fill("the next")
        page.unroute("**/api/teach")
        expect(page.locator("#notice")).to_contain_text('Learnt "マグ cup"')
        expect(page.get_by_label("Class", exact=True)).to_have_value("")
        expect(page.locator("#boxes")).to_contain_text("マグ cup")
        stage.robot.rename("マグ cup", "マグ mug")
        expect(page.locator("#boxes")).to_contain_text("マグ mug")
        assert viewers() == 1
    page.get_by_role("link", name="Classes").click()
    page.locator(".branch", has_text="crockery").click()
    expect(tile(page, "マグ mug")).to_be_visible()
    wait_for(lambda: not viewers())


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_named_sighting_that_was_never_stored_is_seen_and_rejected_with_one_tap(
    stage, visit, device
):
    photo = stage.photo(MUG)
    stage.robot.teach("mug", [photo])
    stage.encounter(MUG, photo, paused=True)
    page = visit("objects", device)
    tile(page, "mug").click()
    sightings = top_dialog(page).locator(".sightings")
    expect(sightings).to_contain_text("Latest sighting")
    expect_pictures(sightings, 1)
    assert fits_the_screen(page)
    button(sightings, "That is not mug").click()
    expect(sightings).to_be_hidden()
    assert stage.robot.find("mug").sighting is None
    button(page.locator("#notice"), "Undo").click()
    expect(sightings).to_contain_text("Latest sighting")


def test_a_maybe_is_shown_in_the_live_view_and_can_be_verified_and_rejected(stage, visit):
    stage.teach(MUG, "mug")
    stage.set("recognition", name_confidence=0.999)
    try:
        with stage.showing(MUG):
            page = visit("objects")
            tile(page, "mug").click()
            button(page, "Verify").click()
            expect(page.locator(".verdict h2")).to_contain_text('Unsure whether it is "mug"')
            expect_pictures(page.locator(".verdict"), 1)
            page = visit()
            expect(page.locator(".box.maybe")).to_contain_text(re.compile(r"maybemug\d+%"))
            assert not page.locator("#boxes .reject, #boxes .accept").count()
            page.locator(".box.maybe .area").dispatch_event("click")
            button(page.locator("#pointed"), "That is not mug").click()
            expect(page.locator("#notice")).to_contain_text('that is not "mug"')
    finally:
        stage.set("recognition", name_confidence=RecognitionSettings().name_confidence)


def test_locate_draws_the_outline_on_the_thing_and_not_beside_it(stage, visit):
    def tint(x, y):
        """Red less blue, at those shares of the picture's sides."""
        red, _, blue, _ = page.locator(".located canvas").evaluate(
            "(c, [x, y]) => [...c.getContext('2d')"
            ".getImageData(x * c.width, y * c.height, 1, 1).data]",
            [x, y],
        )
        return red - blue

    stage.teach(BALL, "ball")
    with stage.showing(BALL):
        stage.robot.wait_for("ball", PATIENCE)
        page = visit("objects")
        page.route("**/api/frame*", lambda route: route.abort())  # The outline alone is drawn.
        tile(page, "ball").click()
        button(page, "Locate").click()
        wait_for(lambda: tint(0.5, 0.5) > 200)
        assert tint(0.02, 0.02) == 0


def test_teaching_without_frames_says_so_and_keeps_what_was_typed(stage, visit):
    page = visit()
    page.get_by_label("Name", exact=True).fill("mug")
    button(page, "Teach").click()
    expect(page.locator("#notice.bad")).to_contain_text("frames")
    expect(page.get_by_label("Name", exact=True)).to_have_value("mug")
    page.keyboard.type("box")
    expect(page.get_by_label("Name", exact=True)).to_have_value("box")


def test_one_key_answers_a_question_and_one_click_takes_it_back(stage, visit):
    stage.teach(MUG, "mug")
    question = stage.question(MUG)
    page = visit()
    expect(page.locator("#question h2")).to_have_text(question.text)
    expect_pictures(page.locator("#question"), 2)
    expect(button(page, "Yes, the same")).to_be_enabled()
    page.get_by_label("Name", exact=True).press("y")
    page.locator("#recent h2").click()
    page.keyboard.type("box")
    page.locator("#question h2").click()
    page.wait_for_timeout(1100)  # for so long after other letters, a key counts as typing
    page.keyboard.press("n")
    expect(page.locator("#question")).to_contain_text("No questions")
    assert (stage.robot.find("mug").encounters, stage.robot.status().answers) == (1, 1)
    button(page.locator("#notice"), "Undo").dblclick()
    expect(page.locator("#notice")).to_contain_text("Undone")
    assert stage.robot.status().answers == 0
    expect(page.locator("#question h2")).to_have_text(question.text)


def test_choosing_two_options_merges_them(stage, visit):
    stage.teach(MUG, "mug")
    stage.teach(MUG, "cup")
    stage.question(MUG)
    page = visit("questions")
    expect(button(page, "None of these")).to_be_enabled()
    page.keyboard.type("m12y")
    expect(page.locator("#question")).to_contain_text("No questions")
    assert stage.robot.status().objects == 1


def test_of_two_operators_on_one_question_the_first_wins(stage, visit):
    stage.teach(MUG, "mug")
    stage.question(BALL)
    first, second = visit("questions", PHONE), visit("questions")
    expect(button(second, "Not an object")).to_be_enabled()
    second.route("**/api/state", lambda route: route.abort())  # so that it does not hear of it
    tile(first, "mug").tap()
    expect(first.locator("#question")).to_contain_text("No questions")
    assert first.locator("#notice").bounding_box()["y"] < 56  # over the title bar, not the answers
    button(second, "Not an object").click()
    expect(second.locator("#notice.bad")).to_contain_text("already")
    assert (stage.robot.find("mug").encounters, stage.robot.status().answers) == (2, 1)
    second.unroute("**/api/state")
    expect(second.locator("#question")).to_contain_text("No questions")


def test_the_next_question_does_not_slide_under_a_second_operators_finger(stage, visit):
    stage.teach(MUG, "mug")
    first, second = stage.question(BALL), stage.question(BOTTLE)
    page = visit("questions", PHONE)
    expect(button(page, "Not an object")).to_be_enabled()
    aim = button(page, "Not an object").bounding_box()
    stage.robot.answer(first.id, "cant_tell")
    expect(page.locator("#question")).to_contain_text("That question is closed")
    page.touchscreen.tap(aim["x"] + 10, aim["y"] + 10)
    page.keyboard.press("x")
    button(page, "Next question").tap()
    expect(page.locator("#question .asked img")).to_have_attribute(
        "src", re.compile(second.encounter_id)
    )
    assert [question.id for question in stage.robot.list_questions()] == [second.id]


def test_undo_says_what_it_takes_back_and_a_double_click_takes_back_one(stage, visit):
    stage.teach(MUG, "wallet")
    stage.teach(BALL, "globe")
    page = visit("health")
    expect(page.locator("#undo-text")).to_contain_text("globe")
    button(page, "Undo last change").dblclick(delay=100)
    expect(page.locator("#undo-text")).to_contain_text("wallet")
    assert [found.name for found in stage.robot.list_objects().objects] == ["wallet"]


def test_forgetting_leaves_nothing_in_an_open_page(stage, visit):
    diary = stage.teach(MUG, "diary")
    expect(tile(visit("objects"), "diary")).to_contain_text("never seen by a camera")
    stage.question(MUG)
    page = visit()
    expect(page.locator("#question")).to_contain_text("diary")
    page.get_by_role("link", name="Classes").click()
    expect(tile(page, "diary")).to_be_visible()
    page.get_by_role("link", name="Objects").click()
    page.get_by_label("Search").fill(f"object {diary.id[:8]}")
    expect(page.locator("#objects .tile")).to_have_count(1)
    tile(page, "diary").click()
    button(page, "Rename").click()
    type_and_enter(page, "my diary")
    expect(page.locator("#notice")).to_contain_text("my diary")
    button(page, "Forget").click()
    expect(top_dialog(page)).to_contain_text("Forget for good")
    page.clock.install()  # so that the notice cannot simply run out
    stage.robot.forget("my diary", confirm=True)
    traces = f"diary|{diary.shown_encounter_id}"
    page.wait_for_function("t => !new RegExp(t).test(document.body.innerHTML)", arg=traces)
    assert not re.search(f"{traces}|{diary.id}", page.request.get(f"{stage.url}api/state").text())


def test_a_suggestion_is_shown_as_a_guess_and_one_tap_makes_it_a_free_name(stage, visit):
    stage.teach(BALL, "Mug")
    object_id = stage.encounter(MUG).object_id
    naming = stage.graph.node.create_publisher(msg.Suggestions, "suggestions", LATEST)
    naming.publish(msg.Suggestions(object_ids=[object_id], words=["mug"]))
    stage.question(MUG)
    page = visit("questions", PHONE)
    expect(tile(page, "a mug?")).to_be_visible()
    page.get_by_role("link", name="Objects").tap()
    expect(tile(page, "a mug?")).to_be_visible()
    button(page, "Call it “mug”").tap()
    expect(tile(page, "mug 2")).to_be_visible()
    assert stage.robot.find("mug 2").id == object_id
    fields = {"object": object_id, "suggestion": "cup"}  # as from a page that has not heard of it
    assert page.request.post(f"{stage.url}api/accept_suggestion", data=fields).status == 409
    stage.graph.node.destroy_publisher(naming)


def test_every_correction_can_be_made_from_the_gallery(stage, visit):
    robot = stage.robot
    for thing in (MUG, BALL, BOTTLE):
        stage.teach(thing, thing.kind)
    page = visit("objects")
    page.get_by_label("Search").fill("BAL")
    expect(page.locator("#objects .tile")).to_have_count(1)
    tile(page, "ball").click()
    sheet = page.locator("dialog[open]").first

    button(sheet, "Rename").click()
    type_and_enter(page, "mug")
    expect(page.locator("#notice.bad")).to_contain_text("Another object")
    type_and_enter(page, "globe")
    expect(sheet.locator("h2")).to_have_text("globe")

    button(sheet, "Set class").click()
    type_and_enter(page, "toys")
    expect(sheet.locator("dl")).to_contain_text("toys")

    button(sheet, "Ignore").click()
    expect(sheet.locator("dl")).to_contain_text("ignored")
    button(sheet, "Stop ignoring").click()
    expect(sheet.locator("dl")).not_to_contain_text("ignored")

    button(sheet, "Merge into").click()
    tile(top_dialog(page), "mug").click()
    expect(sheet.locator("h2")).to_have_text("mug")
    expect(button(sheet, "Move")).to_have_count(2)

    button(sheet, "Move").first.click()
    tile(top_dialog(page), "bottle").click()
    expect(button(sheet, "Move")).to_have_count(1)
    assert robot.find("bottle").encounters == 2

    button(sheet, "Forget").click()
    button(top_dialog(page), "Keep").click()
    assert robot.status().objects == 2
    button(sheet, "Forget").click()
    button(top_dialog(page), "Forget for good").click()
    expect(page.locator("dialog")).to_have_count(0)
    assert [found.name for found in robot.list_objects().objects] == ["bottle"]


def test_a_proposed_split_is_named_and_accepted_on_a_phone(stage, visit):
    stage.mugs_and_balls()
    page = visit("classes", PHONE)
    page.locator(".branch", has_text="clutter").tap()
    expect(page.locator("#class .chart")).to_have_count(2)
    button(page, "Look for a split").tap()
    button(page, "Review").tap()
    expect_pictures(page.locator("#question"), 6)
    assert fits_the_screen(page)
    page.get_by_label("Name of class 1").fill("these")
    for latecomer in (Thing("mug", 9), Thing("ball", 9)):
        stage.teach(latecomer, class_name="clutter")
    expect_pictures(page.locator("#question"), 8)
    expect(page.get_by_label("Name of class 1")).to_be_focused()
    page.get_by_label("Name of class 2").fill("those")
    button(page, "Accept the split").tap()
    expect(page.locator("#question")).to_contain_text("No questions")
    page.get_by_role("link", name="Classes").tap()
    for name in ("these", "those"):
        expect(page.locator(".branch", has_text=name)).to_contain_text("4 objects")


def test_an_empty_class_is_deleted_and_brought_back(stage, visit):
    stage.teach(MUG, "mug")
    stage.robot.assign_class("mug", "typo")
    stage.robot.assign_class("mug", "crockery")
    page = visit("classes")
    page.locator(".branch", has_text="typo").click()
    button(page, "Delete").click()
    expect(page.locator(".branch", has_text="typo")).to_have_count(0)
    expect(page.locator("#undo-class-text")).to_contain_text("typo")
    button(page, "Undo last change").click()
    expect(page.locator(".branch", has_text="typo")).to_have_count(1)


def test_one_undo_takes_back_the_last_change_of_either_kind(stage, visit):
    stage.teach(MUG, "mug")
    stage.teach(BALL, "ball")
    stage.robot.merge("ball", "mug")
    stage.robot.assign_class("mug", "crockery")
    page = visit("health")
    expect(page.locator("#undo-text")).to_contain_text("crockery")
    page.locator("#undo").click()
    expect(page.locator("#undo-text")).to_contain_text("Merged")
    page.locator("#undo").click()
    expect(page.locator("#notice span")).to_have_text('Undone: Merged "ball" into "mug".')
    assert stage.robot.status().objects == 2


def test_a_parent_class_shows_its_members_and_is_deleted_when_empty(stage, visit):
    stage.mugs_and_balls()
    stage.robot.split_class("clutter", apply=True, names=["these", "those"])
    page = visit("classes")
    page.locator(".branch", has_text="clutter").click()
    expect(page.locator("#class button.tile")).to_have_count(6)
    for one in stage.robot.list_objects().objects:
        stage.robot.assign_class(one.id, "elsewhere")
    button(page, "Delete").click()
    expect(page.locator(".branch", has_text=re.compile("clutter|these"))).to_have_count(0)


def test_back_closes_an_object_and_a_reload_keeps_it_and_the_search(stage, visit):
    stage.teach(BOTTLE, "arla-standard-milk")
    stage.teach(BALL, "globe")
    page = visit("objects")
    page.get_by_label("Search").fill("milk standard")
    expect(page.locator("#objects .toolbar")).to_contain_text("1 object")
    tile(page, "arla").click()
    page.reload()
    button(top_dialog(page), "Merge into").click()
    expect(top_dialog(page).locator(".toolbar")).to_contain_text("1 object")
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.get_by_label("Search")).to_have_value("milk standard")
    tile(page, "arla").click()
    button(top_dialog(page), "Close").click()
    expect(page).to_have_url(re.compile(r"#objects\?q=milk\+standard$"))


def test_ignored_objects_have_a_filter_and_are_marked_as_answers(stage, visit):
    stage.teach(MUG, "mug")
    stage.teach(MUG, "cup")
    stage.robot.ignore("cup")
    stage.question(BALL)
    page = visit("objects")
    page.get_by_label("Show").select_option("Ignored only")
    expect(page.locator("#objects button.tile")).to_have_text([re.compile("cup")])
    page.get_by_role("link", name="Questions").click()
    expect(page.locator("#question .option", has_text="cup")).to_contain_text("ignored")


def test_a_skipped_question_waits_its_turn_and_keys_work_in_any_layout(stage, visit):
    stage.teach(MUG, "mug")
    asked = [stage.question(thing) for thing in (BALL, BOTTLE, Thing("ball", 4))]
    page = visit("questions")
    subject = page.locator("#question .asked img")
    button(page, "Skip").click()
    expect(subject).to_have_attribute("src", re.compile(asked[1].encounter_id))
    expect(button(page, "Can’t tell")).to_be_enabled()
    page.dispatch_event("body", "keydown", {"key": "с", "code": "KeyC"})
    expect(subject).to_have_attribute("src", re.compile(asked[2].encounter_id))
    assert "cant_tell" not in stage.robot.status().undo_description


def test_just_seen_has_a_working_card_for_each_thing_and_none_slides(stage, visit):
    page = visit()
    cards = page.locator(".seen")
    page.locator("#recent-empty").wait_for()
    things = [MUG, BALL, BOTTLE, Thing("mug", 3), Thing("ball", 5)]
    for number, thing in enumerate(things):
        stage.robot.rename(stage.encounter(thing).object_id, f"n{number}")
        expect(cards.nth(number)).to_contain_text(f"n{number}")
    stage.encounter(Thing("bottle", 6), paused=True)
    lesson = stage.robot.teach("mistake", [stage.photo(Thing("bottle", 8))])
    stage.robot.undo(lesson.operation_id)
    stage.robot.rename("n4", "last")
    expect(cards).to_contain_text(["n0", "n1", "n2", "n3", "last"])
    expect(cards).to_have_count(5)
    expect_pictures(cards, 5)
    button(cards.first, "Wrong?").click()
    tile(top_dialog(page), "n1").click()
    expect(page.locator("#notice")).to_contain_text('to "n1"')


def test_a_tap_selects_what_is_under_it_and_no_label_hides_another(stage, visit):
    names = [f"a bottle with a long name, {number}" for number in range(4)]
    ids = [stage.teach(Thing("bottle", at), name).id for at, name in enumerate(names)]
    boxes = [[0.1 + 0.12 * at, 0.5 - 0.07 * at, 0.11, 0.3] for at in range(4)]
    seen = {"status": "known", "confidence": 0.9, "maybe": "", "encounter_id": ""}
    sightings = [
        seen | {"track": i, "object_id": i, "box": b} for i, b in zip(ids, boxes, strict=True)
    ]
    frame = {
        "arrived": 0,
        "jpeg": base64.b64encode(stage.photo(MUG)).decode(),
        "sightings": sightings,
    }
    page = visit("health", PHONE)
    page.route("**/api/frame?*", lambda route: route.fulfill(json=frame))
    page.get_by_role("link", name="Live").tap()
    expect(page.locator(".box.known")).to_have_count(4)
    assert not overlapping([one.bounding_box() for one in page.locator(".label:visible").all()])
    before, view = stage.robot.status().undo_id, page.locator("#view").bounding_box()
    for name, (x, y, width, height) in zip(names, boxes, strict=True):
        for down in (0.05, 0.5, 0.95):
            across, along = x + width / 2, y + down * height
            page.touchscreen.tap(
                view["x"] + across * view["width"], view["y"] + along * view["height"]
            )
            expect(page.locator("#pointed")).to_contain_text(name)
            button(page, "Cancel").tap()
            page.wait_for_timeout(300)  # or the next would be a double tap
    assert stage.robot.status().undo_id == before


def test_a_tap_on_the_plan_opens_the_nearest_dot(stage, visit):
    things = [
        dataclasses.asdict(stage.teach(Thing("ball", n), f"a ball called {n}")) for n in range(4)
    ]
    for one, (x, y) in zip(things, [(0, 0), (0.06, 0), (0.25, 0.01), (1, 1)], strict=True):
        one["place"] = {"frame_id": "map", "x": x, "y": y, "z": 0, "size": [0.05] * 3}
    page = visit("health", PHONE)
    page.route(
        "**/api/list_objects", lambda route: route.fulfill(json={"objects": things, "total": 4})
    )
    page.get_by_role("link", name="Places").tap()
    for one in things:
        dot = page.get_by_label(one["name"]).bounding_box()
        page.touchscreen.tap(dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2)
        expect(top_dialog(page).locator("h2")).to_have_text(one["name"])
        page.go_back()
        expect(page.locator("dialog")).to_have_count(0)
        page.wait_for_timeout(600)  # or the next would be a double tap


def test_names_stay_text_and_fit_a_phone_on_every_page(stage, visit):
    name = '<img src=x onerror="window.ran=1"><b id=made>&amp; كوب ' + "W" * 44
    stage.teach(MUG, name, class_name=name)
    stage.question(MUG)
    page = visit("", PHONE)
    for place in ("live", "questions", "classes", "objects"):
        page.locator(f"nav a[href='#{place}']").tap()
        expect(page.get_by_text(name).locator("visible=true").first).to_be_visible()
        assert fits_the_screen(page)
    tile(page, name).tap()
    expect(top_dialog(page).locator("h2")).to_have_text(name)
    button(page, "Forget").tap()
    expect(top_dialog(page).locator("p", has_text=name)).to_be_visible()
    assert page.evaluate("[window.ran, document.querySelector('#made, img[src=x]')]") == [None] * 2


def test_learning_is_paused_and_the_effort_set_from_the_health_page(stage, visit):
    page = visit("health")
    expect(page.locator(".node")).to_have_count(5)
    expect(page.locator(".node", has_text="/naming")).to_contain_text("Is it running?")
    page.locator("#effort").fill("0.5")
    expect(page.locator("#notice")).to_contain_text("0.5")
    button(page, "Pause learning").click()
    expect(button(page, "Resume learning")).to_be_visible()
    assert (stage.robot.status().paused, stage.robot.status().effort) == (True, 0.5)
    button(page, "Resume learning").click()
    expect(button(page, "Pause learning")).to_be_visible()


def test_an_open_page_and_question_outlive_both_nodes_and_a_token_is_asked_for(stage, visit):
    stage.teach(MUG, "mug")
    question = stage.question(MUG)
    page, waiting = visit("health"), visit("questions")
    expect(waiting.locator("#question h2")).to_have_text(question.text)
    assert stage.operator.stop() == 0
    stage.restart_operator()
    expect(waiting.locator("#banner")).to_be_hidden()
    wait_for(stage.robot.list_questions)
    expect(button(waiting, "Yes, the same")).to_be_enabled()
    waiting.close()
    health = page.locator(".node", has_text="/follower/recognition").locator(".level")
    expect(health).to_have_text("ok")

    stage.operator.kill()
    expect(page.locator("#banner")).to_contain_text("cannot be reached")
    stage.restart_operator(console_token=TOKEN)
    expect(page.locator("#banner")).to_contain_text("token")
    assert "mug" not in page.content()
    type_and_enter(page, "not the token")
    expect(page.locator("#notice.bad")).to_contain_text("not this console")
    type_and_enter(page, TOKEN)
    expect(page.locator("#banner")).to_be_hidden()
    expect(page.locator("#question-count")).to_have_text("1")

    assert stage.recognition.stop() == 0
    expect(health).to_have_text("silent")
    effort = page.locator("#effort").input_value()
    page.locator("#effort").fill("0.93")
    expect(page.locator("#notice.bad")).to_contain_text("recognition node is not running")
    expect(page.locator("#effort")).to_have_value(effort)
    stage.recognition = stage.graph.start("recognition", **QUIET)
    expect(health).to_have_text("ok")
    page.get_by_role("link", name="Questions").click()
    expect(page.locator("#question h2")).to_have_text(question.text)
    expect_pictures(page.locator("#question"), 2)
    button(page, "Yes, the same").click()
    expect(page.locator("#question")).to_contain_text("No questions")
    page.get_by_role("link", name="Objects").click()
    expect(tile(page, "mug")).to_be_visible()
    assert stage.robot.find("mug").times_seen == 2

    assert stage.operator.stop() == 0
    assert "Traceback" not in stage.operator.output
    stage.restart_operator()


def test_a_stopped_node_is_named_and_neither_the_camera_nor_a_lack_of_questions(stage, visit):
    """The last test, since it leaves two nodes stopped."""
    page = visit()
    assert (stage.embedding.stop(), stage.recognition.stop()) == (0, 0)
    expect(page.locator("#no-frames")).to_contain_text(re.compile("embedding node .* not running"))
    expect(page.locator("#question")).to_contain_text("recognition node is not running")
