"""The socket reads text frames itself, and must agree with `websockets` however the bytes are cut."""

import asyncio
import random
from unittest.mock import Mock

import pytest
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.server import ServerProtocol
from websockets.uri import parse_uri

from hub.net.frames import text_frames
from hub.net.socket import DialledSocket, Socket

SIZES = (0, 1, 125, 126, 127, 700, 65535, 65536)


class Ends:
    """One of our sockets without a network, and the library's own protocol as its peer."""

    def __init__(self, dials):
        client, server = ClientProtocol(parse_uri("ws://127.0.0.1/")), ServerProtocol()
        self.peer, self.masked = (server, False) if dials else (client, True)
        self.socket = DialledSocket(client) if dials else Listening(server)
        self.socket.transport = Mock(is_closing=lambda: False)
        self.socket.messages_per_pass, self.got = 10_000, []
        self.socket._on_message = self.got.append
        client.send_request(request := client.connect())
        self.head = b"".join(client.data_to_send())
        if dials:
            server.receive_data(self.head)
            server.send_response(server.accept(request))
            self.head = b"".join(server.data_to_send())

    def frame(self, data, opcode=Opcode.TEXT, fin=True):
        return Frame(opcode, data, fin).serialize(mask=self.masked)

    def feed(self, data, cut=lambda: 10**6):
        while data:
            size = cut()
            self.socket.data_received(data[:size])
            data = data[size:]

    @property
    def written(self):
        return b"".join(call.args[0] for call in self.socket.transport.write.call_args_list)


class Listening(Socket):
    def process_event(self, event):
        if self.request is None:
            self.request = event
            self.protocol.send_response(self.protocol.accept(event))
            self.send_data()
        else:
            super().process_event(event)


@pytest.fixture(params=["dials", "listens"])
async def ends(request):
    return Ends(request.param == "dials")


@pytest.mark.parametrize("longest_cut", [3, 900, 100_000, 10**7])
@pytest.mark.parametrize("is_head_whole", [True, False])
async def test_every_message_comes_once_and_in_order(ends, longest_cut, is_head_whole):
    rng, messages, frames = random.Random(longest_cut), [], []
    for size in rng.choices(SIZES if longest_cut > 3 else SIZES[:5], k=60):
        messages.append(message := rng.randbytes(size))
        frames += rng.choice(
            [
                [ends.frame(message)],
                [ends.frame(message)],
                [ends.frame(message, Opcode.BINARY), ends.frame(b"ping", Opcode.PING)],
                [ends.frame(message[:9], fin=False), ends.frame(message[9:], Opcode.CONT)],
            ]
        )
    head = ends.head if is_head_whole else ends.head[-3:]
    ends.feed(ends.head[: -len(head)])
    ends.socket.data_received(head + frames[0][:5])
    ends.feed(b"".join(frames)[len(frames[0][:5]) :], lambda: rng.randint(1, longest_cut))
    await asyncio.sleep(0)
    assert ends.got == messages
    assert ends.socket.is_open and ends.socket._is_in_step is is_head_whole


@pytest.mark.parametrize("fault", ["masked wrongly", "inside a fragmented message", "reserved bit", "closed"])
async def test_nothing_is_taken_after_a_frame_that_ends_the_connection(ends, fault):
    late = ends.frame(b"late")
    ending = {
        "masked wrongly": Frame(Opcode.TEXT, b"late").serialize(mask=not ends.masked),
        "inside a fragmented message": ends.frame(b"half", fin=False) + late,
        "reserved bit": b"\xc1" + late[1:],
        "closed": ends.frame(b"", Opcode.CLOSE),
    }[fault]
    ends.feed(ends.head + ends.frame(b"early") + ending + late)
    ends.feed(late)
    assert (ends.got, ends.socket.is_open) == ([b"early"], False)


async def test_the_library_reads_the_frames_that_we_write(ends):
    ends.feed(ends.head)
    messages = [b"x" * size for size in SIZES]
    ends.peer.receive_data(ends.written + b"".join(text_frames(messages, ends.socket.masks)))
    assert [one.data for one in ends.peer.events_received() if isinstance(one, Frame)] == messages


async def test_after_a_large_read_the_loop_is_handed_back_before_the_next(ends):
    ends.feed(ends.head + ends.frame(b"x" * 1000) * 200)
    transport = ends.socket.transport
    assert (len(ends.got), transport.pause_reading.called, transport.resume_reading.called) == (
        200,
        True,
        False,
    )
    await asyncio.sleep(0)
    assert transport.resume_reading.called
