"""A model provider on loopback, for Chat Completions and Responses, as strict as the real ones.

    model = await FakeModel.start()       # `model.url` is the `base_url`; any key and model name pass
    model.script(calls("onebot_reply", text="hi"), says("done"), fails(429), hangs())
    model.respond = lambda request: says("...")    # once the script has run out; may be async
    model.requests                        # every decoded body, refused ones too
    model.embed = lambda text: [1, 0]     # for `/embeddings`; or `fails(...)`. `model.embedded` has the texts
    await model.stop()

`calls(...) + calls(...)` is one answer with two calls. An answer suits whichever API asks.
"""

import asyncio
import inspect
import itertools
import json
import re
from collections import deque
from dataclasses import dataclass, field, replace

from aiohttp import web

BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Answer:
    content: object = None
    tool_calls: tuple = ()
    finish_reason: str = ""
    fields: dict = field(default_factory=dict)
    """Added to the Chat Completions message."""
    items: tuple = ()
    """Put before the Responses output."""
    top: dict = field(default_factory=dict)
    """Replaces keys of the whole document, such as `usage`."""
    wrapped: bool = False

    def __add__(self, other):
        return replace(
            self, content=self.content or other.content, tool_calls=self.tool_calls + other.tool_calls
        )

    def but(self, **changes):
        return replace(self, **changes)


@dataclass(frozen=True)
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Hang:
    then: object
    released: asyncio.Event = field(default_factory=asyncio.Event)

    def release(self):
        self.released.set()


def says(text="", **fields):
    return Answer(text, fields=fields)


def calls(name, /, **arguments):
    return calls_with(name, json.dumps(arguments, ensure_ascii=False))


def calls_with(name, arguments, **entry):
    """`arguments` go out as they are given. `entry` adds to the call, or replaces its `id`."""
    function = {"name": name, "arguments": arguments}
    return Answer(tool_calls=({"type": "function", "function": function, **entry},))


def fails(status, message="scripted failure", *, headers=None, **error):
    """Asks for the retry at once, unless `headers` are given."""
    body = {"error": {"message": message, "type": "error", "param": None, "code": None, **error}}
    return Raw(status, body, {"retry-after-ms": "0"} if headers is None else headers)


def filtered():
    return fails(400, "Content Exists Risk", code="invalid_request_error")


def raw(body, status=200, headers=None):
    """Text and bytes go out as they are, anything else as JSON."""
    return Raw(status, body, headers or {})


def hangs(then=None):
    """Until the caller gives up, or `.release()` lets `then` out."""
    return Hang(then or says())


def disconnects():
    return Raw(0, None)


def messages_of(request):
    """A request's conversation in Chat Completions form, whichever API it came by."""
    if "messages" in request:
        return request["messages"]
    messages = [{"role": "system", "content": request["instructions"]}] if "instructions" in request else []
    for item in request["input"]:
        kind = item.get("type", "message")
        if kind == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            function = {"name": item["name"], "arguments": item["arguments"]}
            call = {"id": item["call_id"], "type": "function", "function": function}
            messages[-1].setdefault("tool_calls", []).append(call)
        elif kind == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        elif kind == "message":
            content = item["content"]
            if item["role"] == "assistant" and isinstance(content, list):
                content = "".join(part.get("text") or part.get("refusal", "") for part in content)
            messages.append({"role": item["role"], "content": content})
    return messages


def tool_names(request):
    return [tool.get("function", tool)["name"] for tool in request.get("tools", ())]


class FakeModel:
    def __init__(self):
        self.requests, self.headers, self.paths = [], [], []
        self.rejected = []
        """Why each request was refused that no real provider would take."""
        self.embed, self.embedded = lambda text: fails(404, "no such model"), []
        self.hanging = 0
        self.listing = Raw(200, {"object": "list", "data": [{"id": "large"}, {"id": "flash"}]})
        """The answer to GET /models."""
        self.respond = lambda request: says()
        self.check = lambda request: None
        """One provider's own rules. What it returns is sent, and the script keeps its place."""
        self._script, self._numbers, self._cache, self._hangs = deque(), itertools.count(1), set(), []

    @classmethod
    async def start(cls, ssl_context=None):
        model = cls()
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_post("/{base:.*}chat/completions", model._handle)
        app.router.add_post("/{base:.*}responses", model._handle)
        app.router.add_get("/{base:.*}models", model._list)
        app.router.add_post("/{base:.*}embeddings", model._embeddings)
        model._runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=1)
        await model._runner.setup()
        await web.TCPSite(model._runner, "127.0.0.1", 0, ssl_context=ssl_context).start()
        model.url = f"http{'s' if ssl_context else ''}://127.0.0.1:{model._runner.addresses[0][1]}/v1"
        return model

    @property
    def connections(self):
        return sum(handler.transport is not None for handler in self._runner.server.connections)

    def script(self, *answers):
        """Each is an answer, or a function from the request to one."""
        self._script.extend(answers)

    async def stop(self):
        for hang in self._hangs:
            hang.release()
        await self._runner.cleanup()

    async def _handle(self, http):
        request = await http.json()
        self.requests.append(request)
        self.headers.append(http.headers)
        self.paths.append(http.path)
        if fault := _fault(request, http.path):
            self.rejected.append(fault)
            answer = fails(400, fault, code="invalid_request_error")
        else:
            answer = self.check(request) or (self._script.popleft() if self._script else self.respond)
        while not isinstance(answer, Answer | Raw):
            answer = await self._resolve(answer, request)
        if isinstance(answer, Answer):
            answer = Raw(200, self._document(answer, request))
        if not answer.status:
            http.transport.abort()
            return web.Response()
        if isinstance(answer.body, str | bytes):
            body = answer.body.encode() if isinstance(answer.body, str) else answer.body
            return web.Response(body=body, status=answer.status, headers=answer.headers)
        return web.json_response(answer.body, status=answer.status, headers=answer.headers)

    async def _embeddings(self, http):
        texts = (await http.json())["input"]
        self.embedded += texts
        vectors = [await one if inspect.isawaitable(one := self.embed(text)) else one for text in texts]
        if refusal := next((one for one in vectors if isinstance(one, Raw)), None):
            return web.json_response(refusal.body, status=refusal.status)
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        return web.json_response({"data": data[::-1], "usage": {"prompt_tokens": len(texts)}})

    async def _list(self, http):
        self.headers.append(http.headers)
        return web.json_response(self.listing.body, status=self.listing.status)

    async def _resolve(self, answer, request):
        if not isinstance(answer, Hang):
            answer = answer(request)
            return (await answer if inspect.isawaitable(answer) else answer) or says()
        self._hangs.append(answer)
        self.hanging += 1
        try:
            await answer.released.wait()
        finally:
            self.hanging -= 1
        return answer.then

    def _document(self, answer, request):
        entries = [
            {"id": f"call_{next(self._numbers)}", **call} if isinstance(call, dict) else call
            for call in answer.tool_calls
        ]
        given, cached = self._count(request)
        written = len(json.dumps([answer.content, entries])) // BYTES_PER_TOKEN
        reason = answer.finish_reason or ("tool_calls" if entries else "stop")
        if "messages" in request:
            message = {"role": "assistant", "content": answer.content, **answer.fields}
            message |= {"tool_calls": entries} if entries else {}
            usage = {"prompt_tokens": given, "completion_tokens": written}
            usage["prompt_tokens_details"] = {"cached_tokens": cached}
            choice = {"index": 0, "finish_reason": reason, "message": message}
            document = {"object": "chat.completion", "choices": [choice]}
        else:
            usage = {"input_tokens": given, "output_tokens": written}
            usage["input_tokens_details"] = {"cached_tokens": cached}
            document = self._response(answer, entries, reason)
        usage["total_tokens"] = given + written
        document |= {"id": f"answer_{len(self.requests)}", "model": request["model"], "usage": usage}
        return {"data": document | answer.top} if answer.wrapped else document | answer.top

    def _response(self, answer, entries, reason):
        parts = [{"type": "output_text", "text": answer.content}] if answer.content else []
        if "refusal" in answer.fields:
            parts.append({"type": "refusal", "refusal": answer.fields["refusal"]})
        output = list(answer.items)
        if parts:
            number = next(self._numbers)
            output.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": parts})
        for call in entries:
            item = {"type": "function_call", "id": f"fc_{next(self._numbers)}", "call_id": call["id"]}
            output.append(item | call["function"])
        cut = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reason)
        return {
            "object": "response",
            "status": "incomplete" if cut else "completed",
            "incomplete_details": {"reason": cut} if cut else None,
            "error": None,
            "output": output,
        }

    def _count(self, request):
        """As at DeepSeek, only the whole of an earlier request is a cache hit, not any common start."""
        key, size, cached = hash(request["model"]), 0, 0
        for piece in [request.get("tools"), *messages_of(request)]:
            text = json.dumps(piece, ensure_ascii=False)
            key, size = hash((key, text)), size + len(text.encode(errors="replace"))
            cached = size if key in self._cache else cached
        self._cache.add(key)
        return size // BYTES_PER_TOKEN, cached // BYTES_PER_TOKEN


def _fault(request, path):
    if ("messages" if path.endswith("completions") else "input") not in request:
        return "the conversation is missing"
    if request.get("tools") == [] or "stream_options" in request:
        return "`tools` is empty, or `stream_options` is set without `stream`"
    names = tool_names(request)
    if len(set(names)) < len(names) or not all(map(_is_name, names)):
        return "tool names must be unique and plain"
    for message in request.get("messages") or request["input"]:
        if any(key.startswith("_") for key in message):
            return f"unknown field in {sorted(message)}"
    messages = messages_of(request)
    if not any(message["role"] == "user" for message in messages):
        return "there must be a user message"
    return _history_fault(messages)


def _history_fault(messages):
    unanswered, seen = set(), set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                return f"the tool result {message['tool_call_id']} answers no open call"
            unanswered.remove(message["tool_call_id"])
            continue
        if unanswered:
            break
        if message.get("tool_calls") == [] or not (message.get("content") or message.get("tool_calls")):
            return "a message must have content or tool calls"
        for call in message.get("tool_calls") or ():
            if not call["id"] or call["id"] in seen or not _is_name(call["function"]["name"]):
                return "a tool call's id is empty or repeated, or its name is not plain"
            if call.get("type") != "function" or not _holds_object(call["function"]["arguments"]):
                return 'The "function.arguments" parameter of the code model must be in JSON format.'
            seen.add(call["id"])
            unanswered.add(call["id"])
    return f"the tool calls {sorted(unanswered)} have no result" if unanswered else None


def _is_name(name):
    return re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)


def _holds_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except (TypeError, ValueError):
        return False
