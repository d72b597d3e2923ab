import pytest

from storage.ledger import Ledger

DAY = "2026-01-02"


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "raw")


def test_a_line_torn_at_any_byte_costs_that_line_only(ledger):
    torn = '{"seq":2,"text":"签到"}'.encode()
    ledger.folder.mkdir()
    for cut in range(1, len(torn)):
        ledger.file(DAY).write_bytes(b'{"seq":1}\n' + torn[:cut])
        assert (ledger.last_record().seq, len(list(ledger.lines(DAY)))) == (1, 1)
        ledger.append(DAY, b'{"seq":3}\n')
        assert [ledger.read(DAY, offset) for offset, _ in ledger.lines(DAY)] == [{"seq": 1}, None, {"seq": 3}]


def test_the_last_number_is_found_behind_empty_and_zeroed_files(ledger):
    assert ledger.last_record().seq == 0
    ledger.append(DAY, b'{"seq":7}\n')
    ledger.file("2026-01-03").write_bytes(b"\0" * 4096)
    ledger.file("2026-01-04").touch()
    assert ledger.last_record().seq == 7


def test_a_line_that_is_no_longer_utf8_reads_as_gone(ledger):
    ledger.append(DAY, b'{"seq":1,"text":"\xe7\xad"}\n')
    assert ledger.read(DAY, 0) is None
