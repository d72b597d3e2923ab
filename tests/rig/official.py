"""A loopback stand-in for the QQ official bot platform, which holds its clients to the documented rules."""

import base64
import contextlib
import hashlib
import itertools
import json
import os
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

import aiohttp
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tests.rig.waiting import free_port, until

APP_ID, SECRET = "102000001", "fake-app-secret-0123456789"
GROUP, OTHER_GROUP = "6A" + "0" * 29 + "1", "6A" + "0" * 29 + "2"
ANN, BOB, BOT = "A1" + "0" * 29 + "1", "A1" + "0" * 29 + "2", "B0" + "0" * 29 + "1"
NAMES = {ANN: "Ann", BOB: "Bob", BOT: "Hub"}
JOINED = "2026-01-01T08:00:00+08:00"
SCENE_TOKEN = "scene-credential-42"
MESSAGES, MEMBERS = 1 << 25, 1 << 24
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

_REPLIABLE = ("GROUP_ADD_ROBOT", "GROUP_MSG_RECEIVE", "FRIEND_ADD", "C2C_MSG_RECEIVE")


class Refusal(Exception):
    def __init__(self, code, status=400, message="refused", **more):
        self.status, self.body = status, {"message": message, "code": code, "err_code": code} | more


@dataclass
class Window:
    chat: str
    opened: float
    seqs: set = field(default_factory=set)


@dataclass
class Session:
    id: str
    intents: int
    frames: list = field(default_factory=list)


def mention(openid):
    ids = {"id": openid, "member_openid": openid, "username": NAMES[openid]}
    return {"scope": "single", "bot": openid == BOT, "is_you": openid == BOT} | ids


def _profile(openid, role):
    person = {
        "member_openid": openid,
        "username": NAMES.get(openid, f"No. {openid[-3:]}"),
        "union_openid": "",
    }
    return person | {"member_role": role, "bot": openid == BOT, "joined_at": JOINED}


def signed_headers(body, secret=SECRET):
    key, timestamp = Ed25519PrivateKey.from_private_bytes((secret.encode() * 32)[:32]), str(int(time.time()))
    return {
        "X-Signature-Timestamp": timestamp,
        "X-Signature-Ed25519": key.sign(timestamp.encode() + body).hex(),
    }


class Platform:
    """Its rules are attributes. `skipped_s` moves its clock on; `script` decides the next calls' fates."""

    def __init__(self):
        self.url = f"http://127.0.0.1:{free_port()}"
        self.skipped_s = 0
        self.token_life_s, self.heartbeat_ms, self.block_size, self.first_part = 7200, 45_000, 2**21, 0
        self.limits = {"groups": (300, 5), "users": (3600, 4)}
        self.granted, self.longest_text = MESSAGES | MEMBERS, 4000
        self.allows_active = self.allows_markdown = self.allows_address = self.is_admin = True
        self.acks_heartbeats = True
        self.upload_config = {"concurrency": 1, "retry_timeout": 300, "retry_delay": 1}
        self.is_listed = False
        """Whether the group APIs are open to the bot. For most bots they are not."""
        self.group_names = {GROUP: "测试群", OTHER_GROUP: "Other"}
        self.roles = {GROUP: {ANN: "owner", BOB: "member"}, OTHER_GROUP: {ANN: "member"}}
        """Each group's members besides the bot."""
        self.blacklist = set()
        self.bind_statuses = deque([1, 2])
        self.script = defaultdict(deque)
        """By the last step of a path: a Refusal, None to pass, or `async (request, carry_out)`."""

        self.tokens, self.windows, self.files, self.sessions = {}, {}, {}, {}
        self.calls, self.sent, self.recalled, self.managed, self.greetings, self.beats = (
            [],
            [],
            [],
            [],
            [],
            [],
        )
        self.socket = self.session = None
        self._uploads, self._bind_keys, self._born = {}, {}, {}
        self._numbers = itertools.count(1)

    @property
    def now(self):
        return time.time() + self.skipped_s

    @property
    def texts(self):
        return [message.get("content") for message in self.sent]

    def count(self, step):
        return sum(path.endswith(f"/{step}") for path in self.calls)

    def upstream(self, **keys):
        """An `[[upstream]]` table that leads here and nowhere else."""
        urls = {"api_url": self.url, "token_url": f"{self.url}/app/getAppAccessToken"}
        return {"type": "official", "app_id": APP_ID, "app_secret": SECRET, **urls, **keys}

    async def __aenter__(self):
        app = web.Application(middlewares=[self._rules], client_max_size=2**24)
        chat = "/v2/{kind:groups|users}/{chat}"
        app.add_routes(
            [
                web.post("/app/getAppAccessToken", self._token),
                web.get("/gateway", self._gateway_url),
                web.get("/users/@me", self._me),
                web.get("/websocket", self._gateway),
                web.post(chat + "/messages", self._send),
                web.delete(chat + "/messages/{id}", self._recall),
                web.post(chat + "/files", self._file),
                web.post(chat + "/upload_prepare", self._prepare),
                web.put("/storage/{upload}/{index}", self._store_chunk),
                web.post(chat + "/upload_part_finish", self._finish_chunk),
                web.post("/v2/groups/{chat}/restrict_chat_setting", self._manage),
                web.post("/v2/groups/{chat}/approval_join_request/{member}", self._manage),
                web.get("/v2/groups/{chat}/info", self._group_info),
                web.get("/v2/groups/{chat}/bot_state", self._bot_state),
                web.get("/v2/groups/{chat}/members", self._members),
                web.get("/v2/groups/{chat}/members/{member}", self._member),
                web.post("/v2/groups/{chat}/batch_remove_members", self._remove_members),
                web.post("/lite/create_bind_task", self._create_binding),
                web.post("/lite/poll_bind_result", self._poll_binding),
            ]
        )
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", int(self.url.rpartition(":")[2])).start()
        return self

    async def __aexit__(self, *exception):
        await self._runner.cleanup()

    # Events. Each builder returns an envelope, for `push` or `post`.

    def event(self, name, **body):
        envelope = {"op": 0, "t": name, "id": f"{name}:ev{next(self._numbers)}", "d": body}
        chat = body.get("group_openid") or body.get("openid") or body.get("author", {}).get("user_openid")
        if name in _REPLIABLE:
            self.windows["event_id", envelope["id"]] = Window(chat, self.now)
        elif "id" in body:
            self.windows["msg_id", body["id"]] = Window(chat, self.now)
            self._born[body["id"]] = self.now
        return envelope

    def group_message(self, content, user=ANN, group=GROUP, full=False, role="member", **body):
        author = {"id": user, "member_openid": user, "username": NAMES.get(user, ""), "member_role": role}
        body = {"group_id": group, "group_openid": group, "author": author | {"bot": False}} | body
        return self._message("GROUP_MESSAGE_CREATE" if full else "GROUP_AT_MESSAGE_CREATE", content, **body)

    def private_message(self, content, user=ANN, **body):
        author = {"id": user, "user_openid": user, "union_openid": "", "username": "", "bot": False}
        return self._message("C2C_MESSAGE_CREATE", content, author=author, **body)

    def bot_event(self, name, group=GROUP, user=ANN):
        place = {"group_openid": group, "op_member_openid": user} if "GROUP" in name else {"openid": user}
        return self.event(name, timestamp=int(self.now), **place)

    def member_event(self, name, user=BOB):
        return self.event(
            name, group_openid=GROUP, member_openid=user, user_openid="", timestamp=int(self.now)
        )

    def join_request(self, user=BOB, **body):
        asked = {"join_request_id": f"join{next(self._numbers)}", "apply_at": self._timestamp()}
        asked |= {
            "apply_source": "self_apply",
            "verify_info": {"method": "verify_message", "verify_message": "hi"},
        }
        who = {"group_openid": GROUP, "member_openid": user, "username": NAMES[user]}
        return self.event("GROUP_JOIN_REQUEST", **who | asked | body)

    def _message(self, name, content, quoting=None, **body):
        number = next(self._numbers)
        ext = [f"auth_token={SCENE_TOKEN}", f"msg_idx=REFIDX_in{number}+/a=="]
        ext += [f"ref_msg_idx={quoting}"] if quoting else []
        usual = {"id": f"ROBOT1.0_in{number}.a-b!", "content": content, "timestamp": self._timestamp()}
        usual |= {"message_type": 103 if quoting else 0, "message_scene": {"source": "default", "ext": ext}}
        return self.event(name, **usual | body)

    def _timestamp(self):
        return datetime.fromtimestamp(self.now, timezone(timedelta(hours=8))).isoformat(timespec="seconds")

    async def push(self, *envelopes):
        """Into the session: at once if it has a socket, else when it is resumed."""
        for envelope in envelopes:
            needs = MEMBERS if envelope["t"].startswith(("GROUP_MEMBER", "GROUP_JOIN")) else MESSAGES
            if self.session.intents & needs:
                self.session.frames.append(frame := envelope | {"s": len(self.session.frames) + 1})
                if self.socket:
                    await self.socket.send_json(frame)

    async def post(self, url, payload, secret=SECRET):
        """To a webhook, unsigned without a secret. Returns the status and the body."""
        body = payload if isinstance(payload, bytes) else json.dumps(payload, indent=1).encode()
        headers = {"X-Bot-Appid": APP_ID} | (signed_headers(body, secret) if secret else {})
        async with aiohttp.ClientSession() as http, http.post(url, data=body, headers=headers) as response:
            return response.status, await (response.json() if response.ok else response.text())

    async def close(self, code):
        socket, self.socket = self.socket, None
        if code in (4006, 4007) or 4900 <= code <= 4913:
            self.sessions.clear()
        await socket.close(code=code)

    async def greeted(self, count):
        """The opcodes of all identifies (2) and resumes (6), once there are that many and one has worked."""
        await until(lambda: len(self.greetings) >= count and self.socket is not None)
        return [greeting["op"] for greeting in self.greetings]

    # The gateway

    async def _gateway(self, request):
        socket = web.WebSocketResponse(timeout=0.2)
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": self.heartbeat_ms}})
        with contextlib.suppress(ConnectionError):
            async for message in socket:
                frame = json.loads(message.data)
                if frame["op"] == 1:
                    self.beats.append(frame["d"])
                    if self.acks_heartbeats:
                        await socket.send_json({"op": 11})
                elif code := await self._greet(socket, frame):
                    await socket.close(code=code)
        if self.socket is socket:
            self.socket = None
        return socket

    async def _greet(self, socket, frame):
        """Returns the close code, if it is refused."""
        self.greetings.append(frame)
        asked = frame["d"]
        if frame["op"] not in (2, 6):
            return 4001
        if not self._is_live(asked["token"]):
            return 4004
        if frame["op"] == 2:
            if asked["intents"] & ~self.granted:
                return 4014
            session = Session(f"session-{next(self._numbers)}", asked["intents"])
            self.session = self.sessions[session.id] = session
            user = {"id": "9300000000000000001", "username": NAMES[BOT], "bot": True}
            ready = {"version": 1, "session_id": session.id, "user": user, "shard": [0, 0]}
            session.frames.append({"op": 0, "s": 1, "t": "READY", "d": ready})
            await socket.send_json(session.frames[0])
        else:
            if asked["session_id"] not in self.sessions:
                await socket.send_json({"op": 9, "d": False})
                return 4902
            frames = self.sessions[asked["session_id"]].frames
            if not 0 < asked["seq"] <= len(frames):
                return 4007
            for missed in itertools.islice(frames, asked["seq"], None):
                await socket.send_json(missed)
            frames.append({"op": 0, "s": len(frames) + 1, "t": "RESUMED", "d": ""})
            await socket.send_json(frames[-1])
        self.socket = socket
        return None

    # The REST API

    def _is_live(self, authorization):
        scheme, _, token = authorization.partition(" ")
        return scheme == "QQBot" and self.tokens.get(token, 0) > self.now

    @web.middleware
    async def _rules(self, request, handler):
        if request.path == "/websocket":
            return await handler(request)
        self.calls.append(request.path)
        try:
            if request.path.startswith(("/v2/", "/gateway", "/users/")):
                if not self.allows_address:
                    raise Refusal(11298, 401, err_code=40023002)
                if not self._is_live(authorization := request.headers.get("Authorization", "")):
                    raise Refusal(11244, 401, f"token not exist or expire: {authorization}")
            fates = self.script[request.path.rpartition("/")[2]]
            fate = fates.popleft() if fates else None
            if isinstance(fate, Refusal):
                raise fate
            answer = await (fate(request, handler) if fate else handler(request))
            return answer if isinstance(answer, web.Response) else web.json_response(answer)
        except Refusal as refusal:
            return web.json_response(refusal.body, status=refusal.status)

    async def _token(self, request):
        if await request.json() != {"appId": APP_ID, "clientSecret": SECRET}:
            raise Refusal(100016, 200, f"invalid appid or secret: {await request.text()}")
        token = next(reversed(self.tokens), None)
        if token is None or self.tokens[token] - self.now <= 60:
            self.tokens[token := f"access-{os.urandom(8).hex()}"] = self.now + self.token_life_s
        return {"access_token": token, "expires_in": str(round(self.tokens[token] - self.now))}

    async def _gateway_url(self, request):
        return {"url": self.url.replace("http", "ws") + "/websocket"}

    async def _me(self, request):
        return {"id": "9300000000000000001", "username": NAMES[BOT], "avatar": ""}

    async def _send(self, request):
        body, kind, chat = await request.json(), request.match_info["kind"], request.match_info["chat"]
        window = self._window_for(body, kind, chat)
        payload = {0: "content", 2: "markdown", 7: "media"}.get(body["msg_type"])
        if not body.get(payload) or (payload == "markdown" and body.get("content")):
            raise Refusal(22006)
        if payload == "markdown" and not self.allows_markdown:
            raise Refusal(304036)
        if len(body.get("content", "")) > self.longest_text:
            raise Refusal(40054007)
        file = self.files.get(body["media"]["file_info"]) if payload == "media" else None
        if payload == "media" and (file is None or file["kind"] != kind):
            raise Refusal(304080)
        if window:
            window.seqs.add(body.get("msg_seq", 1))
        number = next(self._numbers)
        ids = {"id": f"ROBOT1.0_out{number}!", "ext_info": {"ref_idx": f"REFIDX_out{number}=="}}
        self._born[ids["id"]] = self.now
        self.sent.append(body | ids | {"kind": kind, "chat": chat, "file": file})
        return ids | {"timestamp": self._timestamp()}

    def _window_for(self, body, kind, chat):
        named = [(key, body[key]) for key in ("msg_id", "event_id") if key in body]
        if not named:
            if not self.allows_active:
                raise Refusal(40034105)
            return None
        window, (life_s, replies) = self.windows.get(named[0]), self.limits[kind]
        if named[1:] or window is None or window.chat != chat:
            raise Refusal(40034024)
        if self.now - window.opened > life_s:
            raise Refusal(40034005)
        if body.get("msg_seq", 1) in window.seqs:
            raise Refusal(40054005)
        if len(window.seqs) >= replies:
            raise Refusal(40034128)
        return window

    async def _recall(self, request):
        message = request.match_info["id"]
        if message not in self._born or message in self.recalled:
            raise Refusal(40061001)
        if self.now - self._born[message] > 120:
            raise Refusal(40064004)
        if "_in" in message and not self.is_admin:
            raise Refusal(40062003)
        self.recalled.append(message)
        return web.Response()

    async def _file(self, request):
        body = await request.json()
        assert body["srv_send_msg"] is False
        if "upload_id" in body:
            upload = self._uploads[body["upload_id"]]
            data = b"".join(upload["chunks"][index] for index in sorted(upload["finished"]))
            sums = [hashlib.md5(data), hashlib.sha1(data), hashlib.md5(data[:10_002_432])]
            if [upload[key] for key in ("md5", "sha1", "md5_10m")] != [one.hexdigest() for one in sums]:
                raise Refusal(850019)
        elif "url" in body:  # never fetched: the real platform could not reach this machine
            if not body["url"].startswith("https://media.example/"):
                raise Refusal(850026)
            data = None
        else:
            data = base64.b64decode(body.pop("file_data"), validate=True)
        self.files[info := f"info{next(self._numbers)}"] = body | {
            "kind": request.match_info["kind"],
            "data": data,
        }
        return {"file_uuid": info, "file_info": info, "ttl": 300}

    async def _prepare(self, request):
        body, upload = await request.json(), f"upload{next(self._numbers)}"
        assert isinstance(body["file_size"], str)
        self._uploads[upload] = body | {"chunks": {}, "finished": set()}
        indexes = range(self.first_part, self.first_part - (-int(body["file_size"]) // self.block_size))
        parts = [
            {
                "index": n,
                "presigned_url": f"{self.url}/storage/{upload}/{n}?sign=k%2Fey",
                "block_size": str(self.block_size),
            }
            for n in indexes
        ]
        plan = {"upload_id": upload, "block_size": str(self.block_size), "parts": parts}
        return plan | ({"upload_config": self.upload_config} if self.upload_config else {})

    async def _store_chunk(self, request):
        if "Authorization" in request.headers or not request.raw_path.endswith("?sign=k%2Fey"):
            return web.Response(status=403)
        self._uploads[request.match_info["upload"]]["chunks"][
            int(request.match_info["index"])
        ] = await request.read()
        return web.Response()

    async def _finish_chunk(self, request):
        body = await request.json()
        upload = self._uploads[body["upload_id"]]
        chunk = upload["chunks"][body["part_index"]]
        if (body["md5"], body["block_size"]) != (hashlib.md5(chunk).hexdigest(), str(len(chunk))):
            raise Refusal(40093001)
        upload["finished"].add(body["part_index"])
        return {}

    async def _manage(self, request):
        if not self.is_admin:
            raise Refusal(40062003)
        self.managed.append(dict(request.match_info) | await request.json())
        return {}

    def _roles_in(self, request):
        """The group's members, the bot among them, for a bot that may ask."""
        if not self.is_listed:
            raise Refusal(11253)
        if request.match_info["chat"] not in self.roles:
            raise Refusal(40054003)
        return {BOT: "admin" if self.is_admin else "member"} | self.roles[request.match_info["chat"]]

    async def _group_info(self, request):
        size, group = len(self._roles_in(request)), request.match_info["chat"]
        blurb = {"group_finger_memo": "", "group_class_text": "", "group_tags": []}
        return {
            "group_openid": group,
            "group_name": self.group_names[group],
            "group_member_num": size,
        } | blurb

    async def _bot_state(self, request):
        own = {"member_openid": BOT, "member_role": self._roles_in(request)[BOT], "joined_at": JOINED}
        return own | {"allow_proactive_msg": self.allows_active, "recv_msg_setting": "only_mention"}

    async def _members(self, request):
        members = [_profile(*one) for one in self._roles_in(request).items()]
        start = int(request.query.get("cursor", "+/0=").removeprefix("+/").removesuffix("="))
        cursor = f"+/{start + 30}=" if members[start + 30 :] else ""
        return {"members": members[start : start + 30], "next_cursor": cursor}

    async def _member(self, request):
        roles, member = self._roles_in(request), request.match_info["member"]
        if member not in roles:
            raise Refusal(40061001)  # the real code is not documented
        return _profile(member, roles[member])

    async def _remove_members(self, request):
        roles, body = self._roles_in(request), await request.json()
        if not self.is_admin or any(roles.get(member) != "member" for member in body["member_openids"]):
            raise Refusal(40062003)
        for member in body["member_openids"]:
            del self.roles[request.match_info["chat"]][member]
            if body.get("add_to_member_blacklist"):
                self.blacklist.add(member)
        return {"remove_members_result": "success", "add_to_member_blacklist_fail_openids": []}

    async def _create_binding(self, request):
        assert request.headers["Accept"] == "application/json"
        self._bind_keys[task := f"task{next(self._numbers)}"] = base64.b64decode(
            (await request.json())["key"]
        )
        return {"retcode": 0, "data": {"task_id": task}}

    async def _poll_binding(self, request):
        key, nonce = self._bind_keys[(await request.json())["task_id"]], os.urandom(12)
        data = {"status": self.bind_statuses.popleft()}
        if data["status"] == 2:
            sealed = base64.b64encode(nonce + AESGCM(key).encrypt(nonce, SECRET.encode(), None)).decode()
            data |= {"bot_appid": APP_ID, "bot_encrypt_secret": sealed, "user_openid": ANN}
        return {"retcode": 0, "data": data}


async def hang_up(request, carry_out):
    """A fate for `script`: the call is carried out, and its answer is lost."""
    await carry_out(request)
    request.transport.abort()
    return {}


class Scene:
    """A hub on the platform, and one scripted bot behind it."""

    def __init__(self, rig, platform):
        self.rig, self.platform, self.bot = rig, platform, rig.bot()

    @property
    def upstream(self):
        return self.rig.hub.relay.accounts["upstream"].upstream

    async def start(self, connects=True, **keys):
        """`keys` are the upstream's."""
        await self.rig.start(upstream=[self.platform.upstream(**keys)])
        if connects:
            await self.connected()

    async def connected(self):
        await until(lambda: self.upstream.state == "connected" and self.platform.socket is not None)

    async def restart(self, **keys):
        await self.rig.stop_hub()
        await until(lambda: self.platform.socket is None)
        self.bot.lifecycles.clear()
        await self.rig.start_hub(upstream=[self.platform.upstream(**keys)])
        await self.connected()
        await until(lambda: self.bot.lifecycles)

    async def reload(self, **keys):
        config = self.rig.document | {"upstream": [self.platform.upstream(**keys)]}
        await self.rig.hub.apply(type(self.rig.hub.config).model_validate(config))

    async def hear(self, *envelopes):
        """Push them, and return the next event that the bot gets."""
        seen = len(self.bot.frames)
        await self.platform.push(*envelopes)
        return (await self.bot.received(seen + 1))[seen]

    async def group(self, **keys):
        """The group's number, after a message in it has opened a window."""
        return (await self.hear(self.platform.group_message(" hi", **keys)))["group_id"]

    async def data(self, action, /, **params):
        reply = await self.bot.call(action, **params)
        assert (reply["status"], reply["retcode"]) == ("ok", 0), reply
        return reply["data"]
