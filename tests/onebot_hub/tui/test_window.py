from onebot_hub.tui.history.window import MAX_CHARS, MAX_ROWS, PAGE, Window


def rows(first, last):
    return [{"seq": seq} for seq in range(first, last + 1)]


def page(last, limit=PAGE):
    first = max(last - limit + 1, 1)
    return {"items": rows(first, last), "next_before": first if first > 1 else None}


def test_following_keeps_only_the_newest():
    window = Window()
    window.change(rows(1, 3 * MAX_ROWS), is_following=True)
    assert window.rows == rows(2 * MAX_ROWS + 1, 3 * MAX_ROWS)
    assert window.has_older


def test_a_paused_window_stays_put_and_later_finds_every_row():
    window, seen = Window(), set()
    window.change(rows(1, 3 * MAX_ROWS), is_following=False)
    assert window.rows == rows(1, MAX_ROWS)
    while window.page_ends:
        seen |= {row["seq"] for row in window.rows}
        window.add_newer(page(window.page_ends[0], 2 * PAGE), window.page_ends[0])
    assert len(seen | {row["seq"] for row in window.rows}) == 3 * MAX_ROWS


def test_a_change_replaces_its_row_and_long_text_is_clipped():
    window = Window()
    window.reset(page(3))
    window.change([{"seq": 2, "text": "长" * 9000}], is_following=True)
    assert [len(row.get("text", "")) for row in window.rows] == [0, MAX_CHARS, 0]


def test_a_long_break_leaves_no_hole():
    window = Window()
    window.reset(page(10))
    window.resume(page(1000))
    assert window.rows == rows(1, 10)
    window.add_newer(page(1000), window.page_ends[0])
    assert (window.rows, window.has_older) == (page(1000)["items"], True)
